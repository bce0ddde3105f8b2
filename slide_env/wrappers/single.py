"""The wrappers for the single env."""

from array import array
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, SupportsFloat, TypeAlias

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import DTypeLike, NDArray

from slide_env._utils.checks import refuse
from slide_env.env.attributes import IndependentCopies
from slide_env.env.single import SlidePuzzleEnv
from slide_env.goals import Goal
from slide_env.solver.solving import optimal_play
from slide_env.solver.tables import Table, has_table
from slide_env.wrappers.base import GoalKeys, MaskKeys

_Step: TypeAlias = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]


class PuzzleWrapper(
    IndependentCopies, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs
):
    """The base of a single env's wrappers. `arguments` go into the env's spec."""

    def __init__(self, env: gymnasium.Env[Any, Any], **arguments: Any) -> None:
        name, puzzle = type(self).__name__, getattr(env, "unwrapped", None)
        if isinstance(env, gymnasium.vector.VectorEnv):
            raise ValueError(
                f"{name} wraps a single env, not a vector env: use one of wrappers.vector, "
                f"or gym.make_vec(..., vectorization_mode='sync', wrappers=[{name}])"
            )
        if not isinstance(puzzle, SlidePuzzleEnv):
            raise refuse(f"the env in {name}", "from gym.make('SlidePuzzle-v0')", env)
        self._puzzle = puzzle
        RecordConstructorArgs.__init__(self, **arguments)
        super().__init__(env)

    def _has_restarted(self) -> bool:
        """Whether an `Autoreset` wrapper further in has turned the last `step` into a reset."""
        return self._puzzle._steps == 0


class Oracle(PuzzleWrapper):
    """Adds the ground truth to `info`, for imitation learning and for studying a policy.

    - `distance`: the length of a shortest solution of the board as it now stands.
    - `optimal_actions`: int8[4], 1 for each action that begins one, and all 0 at the goal. It takes
      no notice of `mask_undo`: after a wrong move, the undo is optimal.
    - `regret`: 1 + the new distance - the old. That is 0 for an optimal move, 1 for an invalid one
      and 2 for any other, so a solved episode's regrets add up to its wasted steps. 0 at reset.

    `reset` and `step` raise `ValueError` at a board whose shortest solution the solver cannot
    prove. The solver's manual lists the sizes on which it always can.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        length, marks = self._truth(self._puzzle._cells.tobytes())
        return observation, {
            **info,
            "distance": length,
            "optimal_actions": marks.copy(),
            "regret": 0,
        }

    def step(self, action: Any) -> _Step:
        cells, truth = self._puzzle._cells, self._truth
        before = cells.tobytes()
        observation, reward, terminated, truncated, info = self.env.step(action)
        length, marks = truth(cells.tobytes())
        info = info.copy()
        info["distance"], info["optimal_actions"] = length, marks.copy()
        info["regret"] = 0 if self._has_restarted() else 1 + length - truth(before)[0]
        return observation, reward, terminated, truncated, info

    @cached_property
    def _truth(self) -> Callable[[bytes], tuple[int, NDArray[np.int8]]]:
        return _oracle(self._puzzle.config.goal)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_truth"}


@lru_cache(maxsize=8)
def _oracle(goal: Goal) -> Callable[[bytes], tuple[int, NDArray[np.int8]]]:
    """A function from the bytes of an env's cells to their distance and optimal actions."""

    def search(cells: bytes) -> tuple[int, NDArray[np.int8]]:
        lengths, marks = optimal_play(np.frombuffer(cells, np.int32)[None], goal)
        return lengths.item(), marks[0].astype(np.int8)

    def look_up(cells: bytes) -> tuple[int, NDArray[np.int8]]:
        row = table.row(array("i", cells))
        return table.distance(row), marks[row]

    remember = lru_cache(maxsize=1 << 14)  # a policy comes back to the same boards again and again
    if not has_table(goal.shape):
        return remember(search)
    table, marks = Table(goal), Table(goal).marks.view(np.int8)
    return remember(look_up)


class GoalConditioned(GoalKeys, PuzzleWrapper):
    """Observations become a Dict of `observation`, `achieved_goal` and `desired_goal`.

    The goals are the board now and the solved board. They are one-hot under `observation="onehot"`,
    and tiles otherwise. Every reward is `compute_reward` of the two. Under `reward="step"` that is
    0 at the goal and -1 elsewhere. Under `"sparse"` it is 1 and 0.

    Args:
        env: A single env.
        random_goals: Rename the tiles at random in each episode, in all three parts. The blank
            keeps its home. Moves, masks, distances and the inner env's episodes do not change.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], *, random_goals: bool = False) -> None:
        super().__init__(env, random_goals=bool(random_goals))
        self._set_up(env, 1, random_goals)
        self.observation_space = self._space(env.observation_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._rename(True, seed)
        return self._observe(observation), info

    def step(self, action: Any) -> _Step:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = self._elsewhere + (self._puzzle._manhattan == 0)
        if self._has_restarted():
            reward = 0.0
            self._rename(True)
        return self._observe(observation), reward, terminated, truncated, info

    def _observe(self, observation: Any) -> dict[str, Any]:
        parts = self._with_goals([observation], self._puzzle._tiles[None], [self._puzzle._picture])
        return {key: values[0] for key, values in parts.items()}


class MaskInObservation(MaskKeys, PuzzleWrapper):
    """Observations become `{observation_key: observation, mask_key: the four allowed actions}`.

    RLlib wants `observation_key="observations"` and `dtype=np.float32`; TorchRL wants
    `dtype=bool`; Tianshou wants the keys `"obs"` and `"mask"`.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        observation_key: str = "observation",
        mask_key: str = "action_mask",
        dtype: DTypeLike = np.int8,
    ) -> None:
        self._set_keys(observation_key, mask_key, dtype)
        # The dtype goes by name, so that the env's spec can be written as JSON.
        keys = {"observation_key": observation_key, "mask_key": mask_key}
        super().__init__(env, **keys, dtype=self._dtype.name)
        self.observation_space = self._space(env.observation_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._with_mask(observation, info["action_mask"]), info

    def step(self, action: Any) -> _Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation = self._with_mask(observation, info["action_mask"])
        return observation, reward, terminated, truncated, info
