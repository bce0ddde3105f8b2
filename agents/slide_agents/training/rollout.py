"""One rollout, as `(steps, envs, ...)` tensors on the trainer's device."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slide_agents.training.boards import Outcome
from slide_agents.training.objective import Samples, advantages


class Rollout:
    """The tensors are made once and refilled, since a CUDA graph reads them by address."""

    def __init__(self, steps: int, envs: int, frame: tuple[int, ...], device: torch.device):
        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(steps, envs, *shape, dtype=dtype, device=device)

        real, yes_no, whole = torch.float32, torch.bool, torch.int64
        self.samples = Samples(
            zeros(torch.uint8, *frame), zeros(yes_no, 4), zeros(whole), *map(zeros, [real] * 3)
        )
        self.outcomes = Outcome(
            zeros(real), zeros(yes_no), zeros(yes_no), zeros(whole), zeros(torch.uint8, *frame)
        )
        self._returns, self._born = np.zeros(envs), time.time()

    def estimate_advantages(
        self,
        value_of: Callable[[Tensor], Tensor],
        last_values: Tensor,
        reward_scale: float,
        gamma: float,
        lam: float,
    ) -> None:
        rewards, solved, truncated, _, reached = self.outcomes
        rewards = rewards * reward_scale
        # An episode that was cut short is still owed the value of where it stood.
        if len(cut := reached[truncated]):
            pieces = cut.split(len(last_values))
            rewards[truncated] += gamma * torch.cat([value_of(piece) for piece in pieces])
        values, done = self.samples.values, solved | truncated
        self.samples.advantages.copy_(advantages(rewards, values, last_values, done, gamma, lam))

    def pick(self, rows: Tensor) -> Samples:
        return Samples._make(part.flatten(0, 1).index_select(0, rows) for part in self.samples)

    def count_episodes(self) -> list[float]:
        """How many episodes ended, how many were solved, and the sum of their lengths."""
        _, solved, truncated, lengths, _ = self.outcomes
        done = solved | truncated
        return torch.stack([done.sum(), solved.sum(), (lengths * done).sum()]).tolist()

    def explained_variance(self) -> float:
        errors = self.samples.advantages
        return float(1 - errors.var() / (errors + self.samples.values).var().clamp(min=1e-12))

    def callback_locals(self, step: int) -> dict[str, Any]:
        """One step under the names and types that SB3's callbacks look for."""
        rewards, solved, truncated, lengths = (t[step].cpu().numpy() for t in self.outcomes[:4])
        dones = solved | truncated
        infos: list[dict[str, Any]] = [{} for _ in dones]
        # An episode that was in play when the run was resumed lacks its earlier rewards.
        self._returns += rewards
        now = round(time.time() - self._born, 6)
        for env in np.flatnonzero(dones):
            ending = {"is_success": bool(solved[env]), "TimeLimit.truncated": bool(truncated[env])}
            episode = {"r": round(self._returns.item(env), 6), "l": lengths.item(env), "t": now}
            infos[env] = {**ending, "episode": episode}
        self._returns[dones] = 0
        actions = self.samples.actions[step].cpu().numpy().copy()
        return {"actions": actions, "rewards": rewards.copy(), "dones": dones, "infos": infos}
