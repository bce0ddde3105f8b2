"""The envs as a trainer steps them: tensors in, tensors out."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor

from slide_agents.envs.sb3 import SlideVecEnv
from slide_agents.hooks import UserCode


class Outcome(NamedTuple):
    """What a step did to each board. `reached` is the input that it led to, before any reset."""

    rewards: Tensor
    solved: Tensor
    truncated: Tensor
    lengths: Tensor
    reached: Tensor


class Boards(Protocol):
    """They follow their `EnvConfig`'s starts and step limit, and reset within the step."""

    def reset(self, seed: int) -> None: ...

    def restart(self, count: int) -> None:
        """Abandon the episodes of the first `count` boards."""

    def observe(self) -> tuple[Tensor, Tensor]:
        """The network's inputs and the masks, good until the next step."""

    def step(self, actions: Tensor) -> Outcome: ...

    def state_dict(self) -> dict[str, Tensor]: ...

    def load_state_dict(self, state: dict[str, Tensor]) -> None: ...


class NumpyVecEnv:
    """The compiled batch, under a user's `reward` if there is one.

    If it is `watched`, `transition` is what SB3's own `step` would have returned.
    """

    transition: VecEnvStepReturn

    def __init__(
        self,
        env: SlideVecEnv,
        device: torch.device,
        reward: UserCode | None = None,
        watched: bool = False,
    ) -> None:
        self.env, self._batch, self._device = env, env.batch, device
        self._reward, self._watched = reward, watched

    def reset(self, seed: int) -> None:
        self._batch.reset(np.arange(self._batch.count), seed)

    def restart(self, count: int) -> None:
        self._batch.restart(np.arange(count))
        self.env._returns[:count] = 0

    def observe(self) -> tuple[Tensor, Tensor]:
        return self._inputs(), torch.from_numpy(self._batch.masks()).to(self._device)

    def step(self, actions: Tensor) -> Outcome:
        batch = self._batch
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
            self.transition = self.env.finish_step(step)
        else:
            batch.restart(np.flatnonzero(step.solved | step.truncated))
        return outcome

    def state_dict(self) -> dict[str, Tensor]:
        batch = self._batch
        arrays = {"tiles": batch.tiles, "state": batch.state, "streams": batch.streams.view("i8")}
        return {name: torch.tensor(array) for name, array in arrays.items()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        streams = state["streams"].numpy().view(np.uint64)
        self._batch.restore(state["tiles"].numpy(), state["state"].numpy(), streams)

    def _inputs(self) -> Tensor:
        batch = self._batch
        inputs = batch.observe() if batch.config.observation == "pixels" else batch.tiles.copy()
        return torch.from_numpy(inputs).to(self._device)
