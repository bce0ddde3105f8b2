"""The boards as a trainer steps them: tensors in, tensors out. One size is a mix of one.

`TorchVecEnv` has the same methods.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from slide_agents._utils.hooks import UserCode
from slide_agents.envs.episodes import Episodes
from slide_agents.envs.sb3 import MixedVecEnv, SlideVecEnv, joined
from slide_agents.files.storage import prefixed, under
from slide_env.env.batch import Step
from slide_env.env.config import EnvConfig


class Outcome(NamedTuple):
    """What a step did to each board."""

    rewards: Tensor
    solved: Tensor
    truncated: Tensor
    lengths: Tensor


class BatchEnv:
    """A part for each size, side by side. Each follows its config, and resets within the step.

    `reward` is a user's function, in place of the configs' reward. Once it is watched,
    `transition` is what the last step would have returned to SB3.
    """

    transition: VecEnvStepReturn

    def __init__(
        self, parts: Sequence[Episodes], device: torch.device, reward: UserCode | None = None
    ) -> None:
        self.parts, self._device, self._reward = parts, device, reward
        self._watchers: list[SlideVecEnv] = []
        self._ends = np.cumsum([0, *(part.batch.count for part in parts)]).tolist()
        self._cut_off: list[NDArray[np.generic]] = []

    def follow(self, configs: Sequence[EnvConfig]) -> None:
        """Give the parts these configs. One whose config is new starts new episodes."""
        for part, config in zip(self.parts, configs, strict=True):
            part.follow(config)
        for watcher, part in zip(self._watchers, self.parts, strict=False):
            watcher.batch, watcher._config = part.batch, part.batch.config

    def watch(self) -> MixedVecEnv:
        """The same boards as a `VecEnv`, for SB3's callbacks."""
        self._watchers = [SlideVecEnv(part.batch) for part in self.parts]
        return MixedVecEnv(self._watchers)

    def reset(self, seed: int) -> None:
        for part, first in zip(self.parts, self._ends, strict=False):
            part.reset(seed + first)

    def restart(self, share: float) -> NDArray[np.bool_]:
        """Abandon the episodes of this share of each part. Returns which envs those are."""
        chosen = [np.arange(n) < int(share * n) for n in np.diff(self._ends)]
        for part, own in zip(self.parts, chosen, strict=True):
            part.replace(np.flatnonzero(own))
        return np.concatenate(chosen)

    def renew(self) -> NDArray[np.int64]:
        """Replace the episodes that are stuck. Returns their lengths, and 0 for the others."""
        return np.concatenate([part.renew() for part in self.parts])

    def observe(self) -> tuple[Tensor, Tensor]:
        """The network's inputs and the masks."""
        inputs = [self._inputs(index) for index in range(len(self.parts))]
        return self._tensor(inputs), self._tensor([part.batch.masks() for part in self.parts])

    def step(self, actions: Tensor) -> Outcome:
        moves, columns, reports = actions.cpu().numpy(), [], []
        for index, part in enumerate(self.parts):
            step = self._move(part, moves[self._ends[index] : self._ends[index + 1]])
            columns.append((step.rewards.astype(np.float32), *step[1:3], part.batch.steps.copy()))
            if len(cut_off := step.truncated.nonzero()[0]):
                self._cut_off.append(self._inputs(index, cut_off))
            if self._watchers:
                reports.append(self._watchers[index].finish_step(step, part.replace))
            else:
                part.replace((step.solved | step.truncated).nonzero()[0])
        if reports:
            self.transition = joined(reports)
        return Outcome._make(map(self._tensor, zip(*columns, strict=True)))

    def take_cut_off(self) -> Tensor:
        """The last inputs of the episodes that were truncated since the last call, in order."""
        inputs, self._cut_off = self._cut_off, []
        return self._tensor(inputs) if inputs else torch.empty(0)

    def state_dict(self) -> dict[str, Tensor]:
        parts = (prefixed(str(index), part.state_dict()) for index, part in enumerate(self.parts))
        return {name: tensor for own in parts for name, tensor in own.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for index, part in enumerate(self.parts):
            part.load_state_dict(under(str(index), state))

    def _move(self, part: Episodes, actions: NDArray[np.int64]) -> Step:
        batch = part.batch
        if self._reward is None:
            return batch.step_within(actions)
        # Signed copies, so that a user's arithmetic neither wraps round nor changes a board.
        before, step = batch.tiles.astype(np.int64), batch.step_within(actions)
        returned = self._reward(before, batch.tiles.astype(np.int64))
        paid = self._reward.numbers(returned, batch.tiles, batch.config.shape, "the move to ")
        step.rewards[:] = paid - batch.config.rewards.invalid_penalty * step.invalid
        return step

    def _inputs(
        self, index: int, envs: NDArray[np.intp] | slice = slice(None)
    ) -> NDArray[np.generic]:
        """In a mix, tiles are padded to one length, and then followed by their part's index."""
        batch = self.parts[index].batch
        if not batch.config.observer.shows_tiles:
            return batch.observe(envs)
        tiles = batch.tiles[envs]
        if len(self.parts) == 1:
            return tiles.copy()
        most = max(part.batch.config.cells for part in self.parts)
        return np.pad(tiles, [(0, 0), (0, most + 1 - tiles.shape[1])], constant_values=index)

    def _tensor(self, arrays: Sequence[NDArray[np.generic]]) -> Tensor:
        joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        return torch.from_numpy(joined).to(self._device)
