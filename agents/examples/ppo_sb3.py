"""Stock MaskablePPO from sb3-contrib learns 3x3 on one CPU core, or with --view, 5x5."""

from typing import Any

import torch
import tyro
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import ConvertCallback, EveryNTimesteps
from stable_baselines3.common.utils import LinearSchedule

from slide_agents import RunLog, evaluate, make_vec_env

# A low lambda leans on the critic, as long sums of rewards are noisy. Entropy keeps it exploring.
ON_TILES = {"n_steps": 8, "batch_size": 512, "n_epochs": 1, "gae_lambda": 0.7, "ent_coef": 0.2}
ON_VIEW = {"n_steps": 16, "batch_size": 1024, "n_epochs": 4, "gae_lambda": 0.8, "ent_coef": 0.06}


def main(
    view: bool = False,  # learn from what the blank sees, and then play a larger board too
    size: tuple[int, int] | None = None,  # rows and columns; 3 3, or on the view 5 5
    steps: int | None = None,  # env steps in all; 2.5 million, or on the view 2.98
    seed: int = 0,
    num_envs: int = 1024,  # boards played side by side; one network call moves them all
    out: str | None = None,  # the run's folder; by default a new one under runs/
) -> None:
    """Train an agent, and score it against the shortest solutions."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    size, steps = size or ((5, 5) if view else (3, 3)), steps or (2_980_000 if view else 2_500_000)
    # The Manhattan reward hints at progress, and masking the undo rules out the shortest loops.
    env: dict[str, Any] = {"reward": "manhattan", "mask_undo": True}
    # Shallow scrambles give the first successes and deep ones the hard cases: no curriculum needed.
    env |= {"observation": "view" if view else "onehot", "scramble_depth": (1, 600 if view else 60)}
    settings = {"algo": "sb3", "steps": steps, "num_envs": num_envs}
    log = RunLog(out, env | {"size": size}, settings, seed, budget=steps)

    boards = {"sizes": [size, 4, 3]} if view else {"size": size}  # small boards teach the ending
    ppo: dict[str, Any] = ON_VIEW | {"gamma": 0.97} if view else dict(ON_TILES)
    ppo["learning_rate"] = LinearSchedule(start=7e-4 if view else 3e-3, end=0, end_fraction=1)
    ppo["policy_kwargs"] = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
    envs = make_vec_env(num_envs, **boards, **env)
    model = MaskablePPO("MlpPolicy", envs, seed=seed, device="cpu", **ppo)

    # SB3's own success rate would flatter, because successes end sooner than failures.
    def test(*_: Any) -> bool:
        rate = log.test(model.num_timesteps, model).summary()["solve_rate"]
        print(f"step {model.num_timesteps:,}: {rate:.1%} of the test boards solved")
        return True  # keep training

    model.learn(steps, callback=EveryNTimesteps(steps // 10, ConvertCallback(test)))
    if view:
        print(evaluate(model, size=(size[0] + 1, size[1] + 1)).table(by_distance=False), end="\n\n")
    report = log.test(model.num_timesteps, model)
    print(report.table(by_distance=False), f"The log is in {log.folder}", sep="\n\n")


if __name__ == "__main__":
    tyro.cli(main)
