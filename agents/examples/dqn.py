"""Masked double DQN, in plain torch: it learns the 3x3 puzzle on one CPU core."""

import copy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tyro
from torch import Tensor, nn

from slide_agents import RunLog


@dataclass
class Args:
    size: tuple[int, int] = (3, 3)  # rows and columns
    steps: int = 1_500_000  # env steps in all
    seed: int = 0
    out: str | None = None  # the run's folder; by default a new one under runs/
    num_envs: int = 256  # boards played side by side; one gradient step follows each move of them
    buffer_size: int = 256  # the moves of each board that the replay buffer keeps
    batch_size: int = 512  # transitions per gradient step
    width: int = 128  # units in each hidden layer
    learning_rate: float = 3e-3  # at the start; it falls linearly to zero
    gamma: float = 0.95  # discount factor
    epsilon: float = 0.3  # the share of moves that are random
    tau: float = 0.3  # how fast the target network follows the trained one


def best(scores: Tensor, masks: Tensor) -> Tensor:
    """The allowed move with the highest score."""
    return scores.masked_fill(masks == 0, -torch.inf).argmax(dim=1)


def main(args: Args) -> None:
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.manual_seed(args.seed)

    env_kwargs: dict[str, Any] = {"size": args.size, "observation": "onehot", "mask_undo": True}
    env_kwargs |= {"reward": "manhattan", "scramble_depth": (1, 60)}
    iterations = max(1, args.steps // args.num_envs)
    budget = iterations * args.num_envs
    log = RunLog(args.out, env_kwargs, settings={"algo": "dqn"} | vars(args), budget=budget)
    # Under SameStep a finished board is replaced at once, so every step is a real transition.
    envs: Any = gym.make_vec(
        "slide_env:SlidePuzzle-v0", args.num_envs, autoreset_mode="SameStep", **env_kwargs
    )
    obs, info = envs.reset(seed=args.seed)
    state, mask = torch.tensor(obs), torch.tensor(info["action_mask"])

    q = nn.Sequential()
    for fan_in in (obs.shape[1], args.width):
        q.extend([nn.Linear(fan_in, args.width), nn.LayerNorm(args.width), nn.ReLU()])
    target = copy.deepcopy(q.append(nn.Linear(args.width, 4))).requires_grad_(False)
    optimizer = torch.optim.Adam(q.parameters(), args.learning_rate, fused=True)

    @torch.no_grad()
    def greedy(obs: np.ndarray, masks: np.ndarray) -> Any:
        return best(q(torch.tensor(obs)), torch.tensor(masks)).numpy()

    buffer: list[Tensor] = []
    for iteration in range(1, iterations + 1):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - (iteration - 1) / iterations)

        # 1. Make one move on each board: the best allowed one, or sometimes a random allowed one.
        with torch.no_grad():
            explores = torch.rand(args.num_envs, 1) < args.epsilon
            action = best(torch.where(explores, torch.rand(args.num_envs, 4), q(state)), mask)
        obs, reward, solved, truncated, info = envs.step(action.numpy())
        before, state, mask = state, torch.tensor(obs), torch.tensor(info["action_mask"])
        outcome = map(torch.tensor, (0.1 * reward.astype(np.float32), solved, truncated))
        step = [before, action, state, mask, *outcome]
        buffer = buffer or [part.new_empty(args.buffer_size, *part.shape) for part in step]
        for column, part in zip(buffer, step, strict=True):
            column[(iteration - 1) % args.buffer_size] = part

        # 2. Learn from past moves. q picks the next move, among the allowed; target values it.
        rows = torch.randint(min(iteration, args.buffer_size) * args.num_envs, [args.batch_size])
        states, actions, reached, masks, rewards, ends, cut = (
            c.flatten(0, 1)[rows] for c in buffer
        )
        with torch.no_grad():
            future = target(reached).gather(1, best(q(reached), masks)[:, None])[:, 0]
        errors = q(states).gather(1, actions[:, None])[:, 0] - rewards - args.gamma * future * ~ends
        loss = (errors**2)[~cut].mean()  # after a time limit, `reached` is the next episode's board
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        for slow, fast in zip(target.parameters(), q.parameters(), strict=True):
            slow.lerp_(fast.detach(), args.tau)

        # 3. Test. This one call gives the run its curves and its row in a table.
        if iteration % max(1, iterations // 20) == 0 or iteration == iterations:
            report = log.test(iteration * args.num_envs, policy=greedy, name="DQN", loss=loss)
            rate = report.summary()["solve_rate"]
            print(f"step {iteration * args.num_envs:,}: {rate:.1%} of the test boards solved")

    print(report.table(by_distance=False), f"The log is in {log.folder}", sep="\n\n")


if __name__ == "__main__":
    main(tyro.cli(Args, description=__doc__))
