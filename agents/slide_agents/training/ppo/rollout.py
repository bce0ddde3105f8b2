"""One rollout, as `(steps, envs, ...)` tensors on the trainer's device."""

from collections.abc import Callable

import torch
from torch import Tensor

from slide_agents.envs.boards import Outcome
from slide_agents.training.ppo.objective import Samples, gae


class Rollout:
    """The tensors are made once and refilled, since a CUDA graph reads them by address."""

    def __init__(self, steps: int, envs: int, frame: tuple[int, ...], device: torch.device):
        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(steps, envs, *shape, dtype=dtype, device=device)

        real, yes_no, whole = torch.float32, torch.bool, torch.int64
        self.samples = Samples(
            zeros(torch.uint8, *frame), zeros(yes_no, 4), zeros(whole), *map(zeros, [real] * 4)
        )
        self.outcomes = Outcome(
            zeros(real), zeros(yes_no), zeros(yes_no), zeros(whole), zeros(torch.uint8, *frame)
        )

    def estimate_advantages(
        self,
        value_of: Callable[[Tensor], Tensor],
        last_values: Tensor,
        reward_scale: float,
        gamma: float,
        lam: float,
    ) -> Tensor:
        """Fill in the advantages and returns. Gives the rewards as they were counted."""
        rewards, solved, truncated, _, reached = self.outcomes
        rewards = rewards * reward_scale
        # An episode that was cut short is still owed the value of where it stood.
        if len(cut := reached[truncated]):
            pieces = cut.split(len(last_values))
            rewards[truncated] += gamma * torch.cat([value_of(piece) for piece in pieces])
        values, done = self.samples.values, solved | truncated
        self.samples.advantages.copy_(gae(rewards, values, last_values, done, gamma, lam))
        torch.add(values, self.samples.advantages, out=self.samples.returns)
        return rewards

    def pick(self, rows: Tensor) -> Samples:
        return Samples._make(part.flatten(0, 1).index_select(0, rows) for part in self.samples)

    def count_episodes(self, first: int) -> list[float]:
        """From board `first` on: how many episodes ended, how many were solved, and their moves."""
        _, solved, truncated, lengths, _ = (part[:, first:] for part in self.outcomes)
        done = solved | truncated
        return torch.stack([done.sum(), solved.sum(), (lengths * done).sum()]).tolist()

    def explained_variance(self) -> float:
        errors = self.samples.advantages
        return float(1 - errors.var() / self.samples.returns.var().clamp(min=1e-12))
