"""The wrappers for the vector env. Each gives what its single twin gives in a `SyncVectorEnv`."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import DTypeLike, NDArray

from slide_env._utils.checks import refuse, require_memory
from slide_env.env.attributes import IndependentCopies
from slide_env.env.batch import Batch
from slide_env.env.vector import SlidePuzzleVectorEnv, only_for
from slide_env.rules import Tiles
from slide_env.solver.solving import optimal_play
from slide_env.wrappers.base import GoalKeys, MaskKeys

__all__ = ["GoalConditioned", "MaskInObservation", "Oracle"]

_Info: TypeAlias = dict[str, Any]
_Step: TypeAlias = tuple[Any, Any, Any, Any, _Info]
_Envs: TypeAlias = VectorEnv[Any, Any, Any]


class _Wrapper(IndependentCopies, VectorWrapper):
    def __init__(self, env: _Envs) -> None:
        name, puzzles = type(self).__name__, getattr(env, "unwrapped", None)
        if not isinstance(puzzles, SlidePuzzleVectorEnv):
            allowed = (
                "from gym.make_vec('SlidePuzzle-v0', n) with no vectorization_mode "
                f"(a single env, in a sync or async one too, takes wrappers.{name})"
            )
            raise refuse(f"the env in wrappers.vector.{name}", allowed, env)
        super().__init__(env)
        self._puzzles = puzzles

    @property
    def _batch(self) -> Batch:
        return self._puzzles.batch

    def _set_spaces(self, single: Any) -> None:
        self.single_observation_space = single
        self.observation_space = batch_space(single, self.num_envs)


class Oracle(_Wrapper):
    """`wrappers.Oracle` for a batch: `distance`, `optimal_actions` and `regret` in the infos."""

    _known: tuple[Tiles, NDArray[np.int64]] | None = None  # the last boards, and their distances

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Any, _Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        truth = self._truth_now() | {"regret": np.zeros(self.num_envs, np.int64)}
        return observations, info | only_for(info["_action_mask"], truth)

    def step(self, actions: Any) -> _Step:
        before = self._distances()
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        truth = self._truth_now()
        truth["regret"] = (1 + truth["distance"] - before) * (self._batch.steps > 0)
        info = info | only_for(info["_action_mask"], truth)
        if "final_info" in info:
            info["final_info"] = info["final_info"] | self._final_truth(info["_final_info"], before)
        return observations, rewards, terminated, truncated, info

    def _truth_now(self) -> _Info:
        lengths, marks = optimal_play(self._batch.tiles, self._batch.config.goal)
        self._known = self._batch.tiles.copy(), lengths.copy()
        return {"distance": lengths, "optimal_actions": marks.view(np.int8)}

    def _distances(self) -> Any:
        """Those of the last step, unless the env has been reset or stepped behind our back."""
        if self._known is not None and np.array_equal(self._known[0], self._batch.tiles):
            return self._known[1]
        return self._truth_now()["distance"]

    def _final_truth(self, done: NDArray[np.bool_], before: NDArray[np.int64]) -> _Info:
        lengths, marks = np.zeros_like(before), np.zeros((len(done), 4), np.int8)
        lengths[done], marks[done] = optimal_play(
            self._puzzles._final_boards[0], self._batch.config.goal
        )
        truth: _Info = {"distance": lengths, "optimal_actions": marks}
        return only_for(done, truth | {"regret": 1 + lengths - before})


class GoalConditioned(GoalKeys, _Wrapper):
    """`wrappers.GoalConditioned` for a batch. Each env draws its own `random_goals`."""

    def __init__(self, env: _Envs, *, random_goals: bool = False) -> None:
        super().__init__(env)
        self._set_up(env, self.num_envs, random_goals)
        each = self._puzzles.config.observer.bytes_each + 2 * self._desired.nbytes
        require_memory("num_envs", self.num_envs, 9 * each)  # the same allowance as in Batch
        self._set_spaces(self._space(env.single_observation_space))

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Any, _Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        self._rename(info["_action_mask"], seed)
        return self._with_goals(observations, self._batch.tiles, self._batch.pictures), info

    def step(self, actions: Any) -> _Step:
        observations, _, terminated, truncated, info = self.env.step(actions)
        batch, is_new = self._batch, self._batch.steps == 0
        rewards = np.where(is_new, 0.0, self._elsewhere + info["is_success"])
        if "final_obs" in info:
            ended, finals = np.flatnonzero(info["_final_obs"]), info["final_obs"]
            rewards[ended] = self._elsewhere + info["final_info"]["is_success"][ended]
            parts = self._with_goals(finals[ended], *self._puzzles._final_boards, ended)
            for row, env in enumerate(ended):
                finals[env] = {key: values[row] for key, values in parts.items()}
        self._rename(is_new)
        observations = self._with_goals(observations, batch.tiles, batch.pictures)
        return observations, rewards, terminated, truncated, info


class MaskInObservation(MaskKeys, _Wrapper):
    """`wrappers.MaskInObservation` for a batch, with the same arguments."""

    def __init__(
        self,
        env: _Envs,
        observation_key: str = "observation",
        mask_key: str = "action_mask",
        dtype: DTypeLike = np.int8,
    ) -> None:
        super().__init__(env)
        self._set_keys(observation_key, mask_key, dtype)
        self._set_spaces(self._space(env.single_observation_space))

    def reset(self, *, seed: Any = None, options: _Info | None = None) -> tuple[Any, _Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        # Under a reset_mask, the info has no masks for the envs that play on.
        others = ~info["_action_mask"][:, None]
        masks = np.where(others, self._batch.masks(), info["action_mask"])
        return self._with_mask(observations, masks), info

    def step(self, actions: Any) -> _Step:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            finals, masks = info["final_obs"], info["final_info"]["action_mask"]
            for env in np.flatnonzero(info["_final_obs"]):
                finals[env] = self._with_mask(finals[env], masks[env])
        observations = self._with_mask(observations, info["action_mask"])
        return observations, rewards, terminated, truncated, info
