"""What the wrappers of the single env share with those of the vector env."""

import secrets
from typing import Any

import numpy as np
from gymnasium import ObservationWrapper, spaces
from gymnasium.vector import VectorObservationWrapper
from numpy.typing import ArrayLike, DTypeLike, NDArray

from slide_env import rng
from slide_env._utils.checks import flag, refuse
from slide_env.env.observers import Observer, TileObserver


class MaskKeys:
    """The keys and the space of both `MaskInObservation` wrappers."""

    def _set_keys(self, observation_key: str, mask_key: str, dtype: DTypeLike) -> None:
        if not isinstance(observation_key, str):
            raise refuse("observation_key", "a string", observation_key)
        if not isinstance(mask_key, str) or mask_key == observation_key:
            raise refuse("mask_key", "a string other than observation_key", mask_key)
        self._observation_key, self._mask_key = observation_key, mask_key
        self._dtype = _as_dtype(dtype)

    def _space(self, inner: spaces.Space[Any]) -> spaces.Dict:
        mask = spaces.Box(0, 1, (4,), self._dtype.type)
        return spaces.Dict({self._observation_key: inner, self._mask_key: mask})

    def _with_mask(self, observation: Any, mask: NDArray[Any]) -> dict[str, Any]:
        return {self._observation_key: observation, self._mask_key: mask.astype(self._dtype)}


def _as_dtype(value: DTypeLike) -> np.dtype[Any]:
    try:
        if value is not None and np.dtype(value).kind in "biuf":
            return np.dtype(value)
    except (TypeError, ValueError):
        pass
    raise refuse("dtype", "a NumPy bool, integer or float type", value)


class Renaming:
    """`names[env, tile]`: what each env calls its tiles in this episode. The blank stays 0."""

    def __init__(self, count: int, cells: int) -> None:
        self.names = np.tile(np.arange(cells, dtype=np.uint8), (count, 1))
        self._streams = rng.env_seeds(secrets.randbits(64), count)

    def draw(self, envs: NDArray[np.intp], seed: Any) -> None:
        rng.seed_streams(self._streams, seed, envs)
        self.names[envs, 1:] = 1 + rng.permutations(self._streams, envs, self.names.shape[1] - 1)


class GoalKeys:
    """The goals and the rewards of both `GoalConditioned` wrappers."""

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
            if config.observation == "view" or isinstance(env.observation_space, spaces.Discrete):
                raise ValueError("random_goals=True renames tiles, which a view or a state lacks")
            _require_own_observations(env)
            self._renaming = Renaming(count, config.cells)
        self._elsewhere: float = config.rewards.each_step
        self._desired = self._goal_observer.many(config.goal.tiles[None])[0]

    @property
    def _goal_observer(self) -> Observer:
        # Frames and views make poor goals: two boards can look the same.
        config = self.unwrapped.config
        return config.observer if config.observer.shows_tiles else TileObserver(config.goal)

    def _space(self, inner: spaces.Space[Any]) -> spaces.Dict:
        achieved, desired = self._goal_observer.space(), self._goal_observer.space()
        return spaces.Dict(observation=inner, achieved_goal=achieved, desired_goal=desired)

    def _rename(self, chosen: Any, seed: Any = None) -> None:
        if self._renaming is not None:
            self._renaming.draw(np.flatnonzero(chosen), seed)

    def _with_goals(self, seen: Any, tiles: Any, pictures: Any, envs: Any = ...) -> dict[str, Any]:
        """The three parts for `envs`, whose observations, tiles and pictures are given."""
        observe = self._goal_observer.many
        if self._renaming is None:
            desired = self._desired[None].repeat(len(tiles), axis=0)
        else:
            config, names = self.unwrapped.config, self._renaming.names[envs]
            tiles = names[np.arange(len(names))[:, None], tiles]
            desired = observe(names.take(config.goal.tiles, axis=1))
            seen = config.observer.many(tiles, np.asarray(pictures))
        return {"observation": seen, "achieved_goal": observe(tiles), "desired_goal": desired}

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


def _require_own_observations(env: Any) -> None:
    """Renamed boards are observed anew, which would undo a wrapper that changed the observation."""
    while env is not env.unwrapped:
        observes = isinstance(env, ObservationWrapper | VectorObservationWrapper)
        if observes or env.observation_space is not env.env.observation_space:
            raise ValueError(
                f"random_goals=True renames the tiles in the env's own observations, which "
                f"{type(env).__name__} has changed: put it outside GoalConditioned"
            )
        env = env.env
