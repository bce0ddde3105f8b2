"""The puzzle as a goal-conditioned env, for hindsight experience replay (HER)."""

import secrets
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorObservationWrapper
from numpy.typing import ArrayLike, NDArray

from slide_env import rng
from slide_env._utils.checks import flag
from slide_env.env.attributes import IndependentCopies
from slide_env.env.observers import Observer, TileObserver
from slide_env.wrappers.base import has_restarted, puzzle_in


class Renaming:
    """`names[env, tile]`: what each env calls its tiles in this episode. The blank stays 0."""

    def __init__(self, count: int, cells: int) -> None:
        self.names = np.tile(np.arange(cells, dtype=np.uint8), (count, 1))
        self._streams = rng.env_seeds(secrets.randbits(64), count)

    def draw(self, envs: NDArray[np.intp], seed: Any) -> None:
        rng.seed_streams(self._streams, seed, envs)
        self.names[envs, 1:] = 1 + rng.permutations(self._streams, envs, self.names.shape[1] - 1)


class GoalKeys(IndependentCopies):
    """What the single and the vector wrapper share."""

    unwrapped: Any
    _renaming: Renaming | None = None

    def _set_up(self, env: Any, count: int, random_goals: bool) -> None:
        config = env.unwrapped.config
        if config.reward not in ("step", "sparse"):
            raise ValueError(
                f"GoalConditioned needs reward='step' or 'sparse': {config.reward!r} depends on "
                "the board before the move, which HER does not pass to compute_reward"
            )
        if config.invalid_penalty:
            raise ValueError(
                "GoalConditioned needs invalid_penalty=0: the goals that HER passes to "
                "compute_reward do not show whether a move was invalid"
            )
        if flag("random_goals", random_goals):
            _require_own_observations(env)
            self._renaming = Renaming(count, config.cells)
        self._elsewhere: float = config.rewards.each_step
        self._desired = self._goal_observer().many(config.goal.tiles[None])[0]

    def _goal_observer(self) -> Observer:
        # Frames make poor goals: two pieces of a picture can look the same.
        config = self.unwrapped.config
        return TileObserver(config.cells) if config.observation == "pixels" else config.observer

    def _space(self, inner: spaces.Space[Any]) -> spaces.Dict:
        achieved, desired = self._goal_observer().space(), self._goal_observer().space()
        return spaces.Dict(observation=inner, achieved_goal=achieved, desired_goal=desired)

    def _rename(self, chosen: Any, seed: Any = None) -> None:
        if self._renaming is not None:
            self._renaming.draw(np.flatnonzero(chosen), seed)

    def _with_goals(self, seen: Any, tiles: Any, pictures: Any, envs: Any = ...) -> dict[str, Any]:
        """The three parts for `envs`, whose observations, tiles and pictures are given."""
        config, observe = self.unwrapped.config, self._goal_observer().many
        goals = config.goal.tiles[None].repeat(len(tiles), axis=0)
        if self._renaming is not None:
            names = self._renaming.names[envs]
            tiles, goals = np.take_along_axis(names, tiles, axis=1), names[:, config.goal.tiles]
            seen = config.observer.many(tiles, np.asarray(pictures))
        return {
            "observation": seen,
            "achieved_goal": observe(tiles),
            "desired_goal": observe(goals),
        }

    def compute_reward(
        self, achieved_goal: ArrayLike, desired_goal: ArrayLike, info: Any = None
    ) -> Any:
        """A float for one pair of goals, or an array for a batch of them. `info` is not used."""
        achieved, desired = np.asarray(achieved_goal), np.asarray(desired_goal)
        if not achieved.shape[-1:] == desired.shape[-1:] == self._desired.shape:
            raise ValueError(
                f"achieved_goal and desired_goal must have the shape (..., {len(self._desired)}), "
                f"not {achieved.shape} and {desired.shape}"
            )
        rewards = self._elsewhere + (achieved == desired).all(axis=-1)
        return rewards if rewards.ndim else float(rewards)


class GoalConditioned(GoalKeys, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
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
        self._puzzle = puzzle_in(env, "GoalConditioned")
        RecordConstructorArgs.__init__(self, random_goals=bool(random_goals))
        super().__init__(env)
        self._set_up(env, 1, random_goals)
        self.observation_space = self._space(env.observation_space)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._rename(True, seed)
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        reward = self._elsewhere + (self._puzzle._manhattan == 0)
        if has_restarted(self._puzzle):
            reward = 0.0
            self._rename(True)
        return self._observe(observation), reward, terminated, truncated, info

    def _observe(self, observation: Any) -> dict[str, Any]:
        tiles = self._puzzle._tiles.astype(np.uint8)[None]
        parts = self._with_goals([observation], tiles, [self._puzzle._picture])
        return {key: values[0] for key, values in parts.items()}


def _require_own_observations(env: Any) -> None:
    """Renamed boards are observed anew, which would undo a wrapper that changed the observation."""
    while env is not env.unwrapped:
        observes = isinstance(env, gymnasium.ObservationWrapper | VectorObservationWrapper)
        if observes or env.observation_space is not env.env.observation_space:
            raise ValueError(
                f"random_goals=True renames the tiles in the env's own observations, which "
                f"{type(env).__name__} has changed: put it outside GoalConditioned"
            )
        env = env.env
