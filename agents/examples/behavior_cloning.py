"""Clone the solver's play, and score the clone on boards that it was never shown.

python agents/examples/behavior_cloning.py --size 3 3 --episodes 20000 --epochs 3
"""

import numpy as np
import torch
import tyro
from numpy.typing import NDArray
from torch import nn

from slide_agents import evaluate
from slide_env import demonstrations, sample_boards


def main(
    size: tuple[int, int] = (3, 3),
    episodes: int = 20_000,
    held_out: int = 1000,
    epsilon: float = 0.1,
    epochs: int = 3,
    goal: str | None = None,
    seed: int = 0,
) -> None:
    """Fit a policy to demonstrations. Their random moves, at rate epsilon, show how to recover."""
    test = sample_boards(size, held_out, seed=seed, goal=goal)
    starts = sample_boards(size, episodes, exclude=test, seed=seed, goal=goal)
    # Episodes from other starts pass through test boards, so those rows are left out too.
    data = demonstrations(starts, epsilon, exclude=test, seed=seed, goal=goal)
    boards = torch.from_numpy(data["boards"])
    optimal = torch.from_numpy(data["optimal_actions"])

    torch.manual_seed(seed)
    cells = size[0] * size[1]
    network = nn.Sequential(
        nn.Linear(cells**2, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 4)
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)

    def logits(tiles: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(network(torch.eye(cells)[tiles.long()].flatten(1)))

    for epoch in range(1, epochs + 1):
        losses = []
        for rows in torch.randperm(len(boards)).split(512):
            # Any optimal action is right. data["actions"] holds the random moves as well.
            log_probs = logits(boards[rows]).log_softmax(dim=1)
            loss = -log_probs.masked_fill(~optimal[rows], -torch.inf).logsumexp(dim=1).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {np.mean(losses):.3f} on {len(boards):,} rows")

    def policy(observations: NDArray[np.int32], masks: NDArray[np.bool_]) -> NDArray[np.intp]:
        scores = logits(torch.tensor(observations)).detach().numpy()
        return np.asarray(np.where(masks, scores, -np.inf).argmax(axis=1))

    env_kwargs = {"size": size, "goal": goal, "mask_undo": True}
    print(evaluate(policy=policy, env_kwargs=env_kwargs, boards=test).table(by_distance=False))


if __name__ == "__main__":
    tyro.cli(main)
