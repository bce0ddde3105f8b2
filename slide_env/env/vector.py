"""The batch as a Gymnasium vector env."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from slide_env._utils.checks import is_whole, one_of, refuse, whole_number
from slide_env.env.attributes import METADATA, takes_env_arguments
from slide_env.env.batch import Batch, BatchAttributes
from slide_env.env.config import EnvConfig

_NONE = np.zeros(0, np.intp)


class SlidePuzzleVectorEnv(BatchAttributes, VectorEnv[NDArray[Any], Any, NDArray[Any]]):
    """Many puzzles in one array. Under a list of seeds, it returns what `SyncVectorEnv` would.

    Args:
        num_envs: How many puzzles.
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`, or that `AutoresetMode`.
        max_episode_steps: Acts as the `TimeLimit` wrapper that `gym.make` would add.
        **arguments: Those of the single env.
    """

    @takes_env_arguments
    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **arguments: Any,
    ) -> None:
        self.metadata = dict(METADATA)
        self.autoreset_mode, self.max_episode_steps = autoreset_mode, max_episode_steps
        self._config = EnvConfig(render_mode=render_mode, **arguments)
        self.batch = Batch(self._config, num_envs)
        self.single_observation_space = self._config.observer.space()
        self.single_action_space = gymnasium.spaces.Discrete(4)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended: NDArray[np.intp] = _NONE

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start new episodes.

        Args:
            seed: One seed for the batch, or a list with a seed or None for each env.
            options: May hold a `reset_mask`, and a `board` (or N of them) or a `scramble_depth`.
        """
        chosen = np.ones(self.batch.count, np.bool_)
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)  # a wrapper may read the caller's mask afterwards
            chosen &= self._check_reset_mask(options.pop("reset_mask"))
        self.batch.reset(np.flatnonzero(chosen), seed, options)
        super().reset(seed=int(seed) if is_whole(seed) else None)
        self._ended = self._ended[~chosen[self._ended]]
        return self._observe(), only_for(chosen, self.batch.info())

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Make one move on each board. Each result is an array, and the infos a dict of arrays."""
        batch, mode, waiting = self.batch, self._autoreset_mode, self._ended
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
        ended, final = done.nonzero()[0], {}
        if mode is AutoresetMode.SAME_STEP and len(ended):
            final = self._final_info(done, ended, invalid)
            batch.restart(ended)
            invalid[ended], ended = False, _NONE
        self._ended = ended
        info = batch.info(invalid)
        present = np.ones((len(info), batch.count), np.bool_)
        info.update(zip([f"_{key}" for key in info], present, strict=True), **final)
        return self._observe(), rewards, solved, truncated, info

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """What happens when an episode ends. It can be set."""
        return self._autoreset_mode

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        if not isinstance(mode, AutoresetMode):
            one_of("autoreset_mode", mode, [known.value for known in AutoresetMode])
        self._autoreset_mode = self.metadata["autoreset_mode"] = AutoresetMode(mode)

    @property
    def max_episode_steps(self) -> int | None:
        """A second step limit, beside `max_steps`. It can be set."""
        return self._time_limit

    @max_episode_steps.setter
    def max_episode_steps(self, limit: int | None) -> None:
        is_none = limit in (None, -1)
        self._time_limit = None if is_none else whole_number("max_episode_steps", limit, 1)

    def render(self) -> Any:
        """A tuple with the text or the frame of each board."""
        return self.batch.frames() if self._can_render() else None

    def close_extras(self, **kwargs: Any) -> None:
        # VectorEnv's finaliser may get here after a constructor that refused its arguments.
        if hasattr(self, "_config"):
            self._config.close()

    def _final_info(self, done: Any, ended: NDArray[np.intp], invalid: Any) -> dict[str, Any]:
        # Our wrappers read these boards, which the batch is about to replace.
        self._final_boards = boards = self.batch.tiles[ended], self.batch.pictures[ended]
        observations = np.empty(len(done), object)  # None in each
        observations[ended] = np.fromiter(self._config.observer.many(*boards), object, len(ended))
        info = only_for(done, self.batch.info(invalid.copy()))
        masks = {"_final_obs": done, "_final_info": done.copy()}
        return {"final_obs": observations, "final_info": info, **masks}

    def _check_reset_mask(self, mask: Any) -> Any:
        if mask is None:
            return True
        fits = isinstance(mask, np.ndarray) and mask.shape == (self.batch.count,)
        if not fits or mask.dtype != np.bool_ or not mask.any():
            allowed = f"a bool array of shape ({self.batch.count},) with at least one True"
            raise refuse("reset_mask", allowed, mask)
        if not mask.all():
            self.batch.require_reset("resetting some of the envs")
        return mask


def only_for(chosen: NDArray[np.bool_], info: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Gymnasium's form for an info that only some envs have: zeros elsewhere, and `_key` masks."""
    if not chosen.all():
        envs = np.flatnonzero(chosen)
        for key, values in info.items():
            info[key] = np.zeros(values.shape, values.dtype)
            info[key][envs] = values[envs]
    return info | {f"_{key}": chosen.copy() for key in info}
