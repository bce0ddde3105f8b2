"""Stock MaskablePPO from sb3-contrib learns the 3x3 puzzle on one CPU core."""

from typing import Any

import torch
import tyro
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback, EveryNTimesteps
from stable_baselines3.common.utils import LinearSchedule

from slide_agents import evaluate, make_vec_env


def main(
    size: tuple[int, int] = (3, 3), steps: int = 2_500_000, seed: int = 0, num_envs: int = 1024
) -> None:
    """Train an agent, and score it against the shortest solutions.

    Args:
        size: The board's rows and columns.
        steps: The env steps to train for.
        seed: Seeds the network, the actions and the scrambles.
        num_envs: Boards played side by side. One network call moves them all, so many is fast.
    """
    torch.set_num_threads(1)  # the network is too small to gain from more

    # The Manhattan reward hints at progress, and masking the undo rules out the shortest loops.
    env_kwargs: dict[str, Any] = {"size": size, "observation": "onehot"}
    env_kwargs |= {"reward": "manhattan", "mask_undo": True}
    # Shallow scrambles give the first successes and deep ones the hard cases: no curriculum needed.
    envs = make_vec_env(num_envs, scramble_depth=(1, 60), **env_kwargs)

    model = MaskablePPO(
        "MlpPolicy",
        envs,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        n_steps=8,
        batch_size=512,
        n_epochs=1,  # env steps are cheap, so fresh data beats reuse
        learning_rate=LinearSchedule(start=3e-3, end=0.0, end_fraction=1.0),
        gae_lambda=0.7,  # lean on the critic: long sums of rewards are noisy
        ent_coef=0.2,  # keeps the policy exploring
        seed=seed,
        device="cpu",
    )

    # SB3's own success rate would flatter, because successes end sooner than failures.
    def test(*_: Any) -> bool:
        rate = evaluate(model, env_kwargs=env_kwargs).summary()["solve_rate"]
        print(f"step {model.num_timesteps:,}: {rate:.1%} of the test boards solved")
        return True  # keep training

    model.learn(steps, callback=EveryNTimesteps(steps // 10, ConvertCallback(test)))

    # The ratio is the moves made over the fewest possible, so 1 is perfect play.
    print(evaluate(model, env_kwargs=env_kwargs).table(by_distance=False))


if __name__ == "__main__":
    tyro.cli(main)
