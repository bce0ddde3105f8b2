"""The puzzle as a goal-conditioned env, for hindsight experience replay (HER)."""

import secrets
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorObservationWrapper
from numpy.typing import ArrayLike, NDArray

from slide_env._utils.checks import flag
from slide_env.env.attributes import IndependentCopies
from slide_env.env.config import EnvConfig
from slide_env.env.observers import TileObserver
from slide_env.rng import permutations, seed_streams
from slide_env.rules import Tiles
from slide_env.wrappers.base import has_restarted, puzzle_in

_ONLY_ENV = np.zeros(1, np.intp)


class Renaming:
    """`names[env, tile]`: what each env calls its tiles in this episode. The blank stays 0."""

    def __init__(self, count: int, cells: int) -> None:
        self.names = np.tile(np.arange(cells, dtype=np.uint8), (count, 1))
        self._streams = np.zeros(count, np.uint64)
        seed_streams(self._streams, secrets.randbits(64), np.arange(count))

    def draw(self, envs: NDArray[np.intp], seed: Any = None) -> None:
        seed_streams(self._streams, seed, envs)
        self.names[envs, 1:] = 1 + permutations(self._streams, envs, self.names.shape[1] - 1)

    def apply(self, tiles: Tiles, envs: NDArray[np.intp] | slice) -> Tiles:
        return np.take_along_axis(self.names[envs], tiles, axis=1)


class GoalKeys(IndependentCopies):
    """What the single and the vector wrapper share."""

    _renaming: Renaming | None = None

    def _set_goals(self, env: Any, config: EnvConfig, count: int, random_goals: bool) -> None:
        if config.reward not in ("step", "sparse"):
            raise ValueError(
                f"GoalConditioned needs reward='step' or 'sparse': {config.reward!r} depends on "
                "the board before the move, which HER does not pass to compute_reward"
            )
        if config.rewards.invalid_penalty:
            raise ValueError(
                "GoalConditioned needs invalid_penalty=0: the goals that HER passes to "
                "compute_reward do not show whether a move was invalid"
            )
        if flag("random_goals", random_goals):
            _require_own_observations(env)
            self._renaming = Renaming(count, config.cells)
        self._elsewhere = config.rewards.each_step
        # Frames make poor goals: two pieces of a picture can look the same.
        pixels = config.observation == "pixels"
        self._goals = TileObserver(config.cells) if pixels else config.observer
        self._desired = self._goals.one(config.goal.tiles.astype(np.int32), 0)

    def _space(self, inner: spaces.Space[Any]) -> spaces.Dict:
        achieved, desired = self._goals.space(), self._goals.space()
        return spaces.Dict(observation=inner, achieved_goal=achieved, desired_goal=desired)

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


class GoalConditioned(
    GoalKeys, gymnasium.Wrapper[dict[str, Any], Any, Any, Any], RecordConstructorArgs
):
    """Observations become a Dict of `observation`, `achieved_goal` and `desired_goal`.

    The goals are the board now and the solved board: one-hot under `observation="onehot"`, and
    tiles otherwise. Every reward is `compute_reward` of the two:

    | The env's reward | At the goal | Elsewhere |
    |---|---|---|
    | `"step"` | 0 | -1 |
    | `"sparse"` | 1 | 0 |

    The plain env charges for the solving step too. Here it is free: HER relabels rewards but not
    endings, so under -1 everywhere a relabelled goal would be no better than any other board.

    With `random_goals`, each episode renames the tiles in all three, so its goal is a new one with
    the blank at the same home. The names follow `reset`'s seed. Moves, masks and distances do not
    change, and the env underneath plays the episodes that it would have, under its own names.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], *, random_goals: bool = False) -> None:
        self._puzzle = puzzle_in(env, "GoalConditioned")
        self._set_goals(env, self._puzzle.config, 1, random_goals)
        RecordConstructorArgs.__init__(self, random_goals=bool(random_goals))
        super().__init__(env)
        self.observation_space = self._space(env.observation_space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._begin(observation, seed), info

    def step(self, action: Any) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        if has_restarted(self._puzzle):
            return self._begin(observation, None), 0.0, terminated, truncated, info
        goals = self._with_goals(observation)
        reward = self.compute_reward(goals["achieved_goal"], goals["desired_goal"])
        return goals, reward, terminated, truncated, info

    def _begin(self, observation: Any, seed: int | None) -> dict[str, Any]:
        if self._renaming is not None:
            self._renaming.draw(_ONLY_ENV, seed)
            self._desired = self._goals.one(self._renamed(self._puzzle.config.goal.tiles), 0)
        return self._with_goals(observation)

    def _with_goals(self, observation: Any) -> dict[str, Any]:
        puzzle = self._puzzle
        tiles = self._renamed(puzzle._tiles)
        if self._renaming is not None:
            observation = puzzle.config.observer.one(tiles, puzzle._picture)
        return {
            "observation": observation,
            "achieved_goal": self._goals.one(tiles, 0),
            "desired_goal": self._desired.copy(),
        }

    def _renamed(self, tiles: NDArray[Any]) -> NDArray[np.int32]:
        return tiles if self._renaming is None else self._renaming.names[0, tiles].astype(np.int32)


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
