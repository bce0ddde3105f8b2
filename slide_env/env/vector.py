"""The batch as a Gymnasium vector env, which behaves as `SyncVectorEnv` does."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from slide_env._utils.checks import is_whole, one_of, refuse, whole_number
from slide_env.env.attributes import Attributes, Fixed
from slide_env.env.batch import Batch
from slide_env.env.config import METADATA, EnvConfig, reset_options
from slide_env.env.starts import Depth
from slide_env.rng import as_generator
from slide_env.rules import Size

_NONE = np.zeros(0, np.intp)


class SlidePuzzleVectorEnv(Attributes, VectorEnv[NDArray[Any], Any, NDArray[Any]]):
    """`num_envs` puzzles in one array. It takes `SlidePuzzleEnv`'s arguments too.

    Env `i` under seed `s` plays the episodes of a single env under seed `s + i`.

    Args:
        num_envs: How many puzzles.
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`, or that `AutoresetMode`.
        max_episode_steps: Acts as the `TimeLimit` wrapper that `gym.make` would add.
    """

    num_envs = Fixed("_batch.count")

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        size: Size = 3,
        goal: Any = None,
        scramble_depth: Depth = (1, 20),
        exact_depth: bool = False,
        start_boards: Any = None,
        observation: str = "tiles",
        image: Any = None,
        image_size: int | tuple[int, int] | None = None,
        reward: str = "step",
        invalid_penalty: float = 0.0,
        mask_undo: bool = False,
        max_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        """The arguments are described in this class's docstring and in `SlidePuzzleEnv`'s."""
        self.metadata = dict(METADATA)
        self.autoreset_mode, self.max_episode_steps = autoreset_mode, max_episode_steps
        self.config = config = EnvConfig.from_locals(locals())
        self._batch = Batch(config, num_envs)
        self._renderer = config.make_renderer()
        self.single_observation_space = config.observer.space()
        self.single_action_space = gymnasium.spaces.Discrete(4)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended: NDArray[np.intp] = _NONE

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """`options` may hold a `reset_mask`, and a `board` (or N) or a `scramble_depth`."""
        given = reset_options(options, "reset_mask")
        chosen = self._check_reset_mask(given.get("reset_mask"))
        self._batch.reset(np.flatnonzero(chosen), seed, given)
        super().reset(seed=int(seed) if is_whole(seed) else None)
        self._ended = self._ended[~chosen[self._ended]]
        if self.config.render_mode == "human":
            self.render()
        return self._batch.observe(), only_for(chosen, self._batch.info())

    def step(
        self, actions: Any
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], dict[str, Any]]:
        batch, mode, waiting = self._batch, self._autoreset_mode, self._ended
        self._require_reset("step()")
        if mode is AutoresetMode.DISABLED and len(waiting):
            raise ResetNeeded(
                f"env {waiting[0]} has ended and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated})"
            )
        rewards, solved, truncated, invalid = batch.step(actions)
        if self._time_limit is not None:
            truncated |= batch.steps >= self._time_limit
        if len(waiting):
            batch.restart(waiting)
            rewards[waiting] = solved[waiting] = truncated[waiting] = invalid[waiting] = False
        done = solved | truncated
        ended, final = np.flatnonzero(done), {}
        if mode is AutoresetMode.SAME_STEP and len(ended):
            final = self._final_info(done, ended, invalid)
            batch.restart(ended)
            invalid[ended], ended = False, _NONE
        self._ended = ended
        info = batch.info(invalid)
        present = np.ones((len(info), batch.count), np.bool_)
        info.update(zip([f"_{key}" for key in info], present, strict=True), **final)
        if self.config.render_mode == "human":
            self.render()
        return batch.observe(), rewards, solved, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """`(num_envs, 4)`: the allowed actions."""
        self._require_reset("action_masks()")
        return self._batch.masks()

    def set_scramble_depth(self, depth: Depth) -> None:
        """Scramble every later episode to this depth."""
        self._batch.set_scramble_depth(depth)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self._autoreset_mode

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        if not isinstance(mode, AutoresetMode):
            one_of("autoreset_mode", mode, [known.value for known in AutoresetMode])
        self._autoreset_mode = self.metadata["autoreset_mode"] = AutoresetMode(mode)

    @property
    def max_episode_steps(self) -> int | None:
        return self._time_limit

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        is_none = limit in (None, -1)
        self._time_limit = None if is_none else whole_number("max_episode_steps", limit, 1)

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and it decides the next scrambles, until `reset` is given a seed."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = as_generator(value), -1
        self._batch.streams[:] = value.integers(1 << 63, size=self.num_envs)

    def render(self) -> Any:
        if self._renderer is None:
            gymnasium.logger.warn("render() shows nothing unless the env has a render_mode")
            return None
        self._require_reset("render()")
        return self._renderer.render_many(self._batch.tiles, self._batch.pictures)

    def close_extras(self, **kwargs: Any) -> None:
        # VectorEnv's finaliser may get here after a constructor that refused its arguments.
        if renderer := getattr(self, "_renderer", None):
            renderer.close()

    def _final_info(
        self, done: NDArray[np.bool_], ended: NDArray[np.intp], invalid: NDArray[np.bool_]
    ) -> dict[str, Any]:
        # Our wrappers read these boards, which the batch is about to replace.
        self._final_boards = boards = self._batch.tiles[ended], self._batch.pictures[ended]
        observations = np.empty(len(done), object)  # None in each
        observations[ended] = np.fromiter(self.config.observer.many(*boards), object, len(ended))
        info = only_for(done, self._batch.info(invalid.copy()))
        return {
            "final_obs": observations,
            "_final_obs": done,
            "final_info": info,
            "_final_info": done.copy(),
        }

    def _check_reset_mask(self, mask: Any) -> NDArray[np.bool_]:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        fits = isinstance(mask, np.ndarray) and mask.shape == (self.num_envs,)
        if not fits or mask.dtype != np.bool_ or not mask.any():
            allowed = f"a bool array of shape ({self.num_envs},) with at least one True"
            raise refuse("reset_mask", allowed, mask)
        if not mask.all():
            self._require_reset("resetting some of the envs")
        return np.array(mask)

    def _require_reset(self, doing: str) -> None:
        if not self._batch.started:
            raise ResetNeeded(f"call reset() before {doing}")


def only_for(chosen: NDArray[np.bool_], info: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Gymnasium's form for an info that only some envs have: zeros elsewhere, and `_key` masks."""
    if not chosen.all():
        envs = np.flatnonzero(chosen)
        for key, values in info.items():
            info[key] = np.zeros(values.shape, values.dtype)
            info[key][envs] = values[envs]
    return info | {f"_{key}": chosen.copy() for key in info}
