"""The batch as a trainer steps it: tensors in, tensors out. `TorchVecEnv` has the same methods."""

from typing import NamedTuple

import numpy as np
import torch
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from slide_agents._utils.hooks import UserCode
from slide_agents.envs.sb3 import SlideVecEnv
from slide_env.env.batch import Batch
from slide_env.env.config import EnvConfig


class Outcome(NamedTuple):
    """What a step did to each board. `reached` is the input that it led to, before any reset."""

    rewards: Tensor
    solved: Tensor
    truncated: Tensor
    lengths: Tensor
    reached: Tensor


class BatchEnv:
    """`count` boards that follow the config's starts and step limit, and reset within the step.

    `reward` is a user's function, in place of the config's reward. A `watched` env serves SB3
    callbacks: `sb3` is the same batch as a `VecEnv`, and `transition` is what its step returned.
    """

    transition: VecEnvStepReturn

    def __init__(
        self,
        config: EnvConfig,
        count: int,
        device: torch.device,
        reward: UserCode | None = None,
        watched: bool = False,
    ) -> None:
        self.config, self.batch = config, Batch(config, count, "n_envs")
        self._device, self._reward, self._watched = device, reward, watched
        if watched:
            self.sb3 = SlideVecEnv(self.batch)

    def reset(self, seed: int) -> None:
        # A trainer's seeds are hashed already, so two runs do not overlap under `seed + i`.
        self.batch.streams[:] = np.arange(self.batch.count, dtype=np.uint64) + np.uint64(seed)
        self.restart(self.batch.count)

    def restart(self, count: int) -> None:
        """Abandon the episodes of the first `count` boards."""
        self.batch.restart(np.arange(count))

    def observe(self) -> tuple[Tensor, Tensor]:
        """The network's inputs and the masks. They are valid until the next step."""
        return self._inputs(), torch.from_numpy(self.batch.masks()).to(self._device)

    def step(self, actions: Tensor) -> Outcome:
        batch = self.batch
        # Signed copies, so that a user's arithmetic neither wraps round nor changes a board.
        before = batch.tiles.astype(np.int64) if self._reward else None
        step = batch.step(actions.cpu().numpy())
        if self._reward:
            returned = self._reward(before, batch.tiles.astype(np.int64))
            paid = self._reward.numbers(returned, batch.tiles, batch.config.shape, "the move to ")
            step.rewards[:] = paid - batch.config.rewards.invalid_penalty * step.invalid
        arrays = (step.rewards.astype(np.float32), step.solved, step.truncated, batch.steps.copy())
        tensors = [torch.from_numpy(array).to(self._device) for array in arrays]
        outcome = Outcome._make([*tensors, self._inputs()])
        if self._watched:
            self.transition = self.sb3.finish_step(step)
        else:
            batch.restart(np.flatnonzero(step.solved | step.truncated))
        return outcome

    def state_dict(self) -> dict[str, Tensor]:
        batch = self.batch
        arrays = {"tiles": batch.tiles, "state": batch.state, "streams": batch.streams.view("i8")}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        streams = state["streams"].numpy().view(np.uint64)
        self.batch.restore(state["tiles"].numpy(), state["state"].numpy(), streams)

    def _inputs(self) -> Tensor:
        batch = self.batch
        inputs = batch.observe() if batch.config.observation == "pixels" else batch.tiles.copy()
        return torch.from_numpy(inputs).to(self._device)
