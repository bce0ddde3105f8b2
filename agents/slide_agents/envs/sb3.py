"""The batch as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Iterable, Sequence
from copy import deepcopy
from itertools import repeat
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from slide_env import Board
from slide_env._utils.checks import is_whole, refuse, whole_number
from slide_env._utils.limits import require_memory
from slide_env.env.attributes import Attributes, Fixed
from slide_env.env.batch import Batch, Step
from slide_env.env.config import ARGUMENTS, METADATA, EnvConfig, reset_options
from slide_env.env.starts import Depth

_INFO_BYTES = 1200
_SETTERS = ("set_scramble_depth", "set_max_steps")
_SHARED = ("metadata", "observation_space", "action_space", "config", *ARGUMENTS, *_SETTERS)


def make_vec_env(n_envs: int, seed: int | None = None, **env_arguments: Any) -> "SlideVecEnv":
    """`n_envs` puzzles in one array, as an SB3 `VecEnv` with masks.

    It takes the arguments of `SlidePuzzle-v0`. Env `i` plays a single env's episodes under
    `seed + i`, and reports each one in `info["episode"]`, as `Monitor` would.
    """
    env = SlideVecEnv(n_envs, EnvConfig(**env_arguments))
    if seed is not None:
        env.seed(seed)
    return env


class SlideVecEnv(Attributes, VecEnv):
    """Behaves as a `DummyVecEnv` of monitored single envs does, but for settings being shared."""

    num_envs = Fixed("batch.count")
    n_envs = Fixed("batch.count")

    def __init__(self, n_envs: int, config: EnvConfig) -> None:
        require_memory("n_envs", whole_number("n_envs", n_envs, 1), _INFO_BYTES)
        self.config = config
        self.batch = Batch(config, n_envs, "n_envs")
        self._renderer = config.make_renderer()
        super().__init__(self.batch.count, config.observer.space(), gymnasium.spaces.Discrete(4))
        self.metadata = dict(METADATA)
        self._actions: Any = None
        self._next_options: Any = None
        self._returns = np.zeros(self.num_envs)
        self._born = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        if seed is None:
            seed = int(np.random.default_rng().integers(1 << 32))
        return super().seed(whole_number("seed", seed, 0))

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Options for the next `reset`: one dict for all the envs, or a list with one each."""
        if not isinstance(options, list):
            self.batch.check_options(reset_options(options))
        elif len(options) != self.num_envs:
            raise refuse("options", f"one dict, or a list of {self.num_envs:,}", options)
        else:  # all are checked now, so that a bad one cannot stop a reset halfway
            spare = Batch(self.config, 1)
            for own in options:
                spare.check_options(reset_options(own))
        self._next_options = deepcopy(options)

    def reset(self) -> NDArray[Any]:
        options, self._next_options = self._next_options, None
        envs = np.arange(self.num_envs)
        if isinstance(options, list):
            for env, (own, seed) in enumerate(zip(options, self._seeds, strict=True)):
                # The batch adds each env's number to a lone seed, and `seed()` already has.
                first = None if seed is None else seed - env
                self.batch.reset(envs[env : env + 1], first, reset_options(own))
        else:
            self.batch.reset(envs, self._seeds, reset_options(options))
        self._reset_seeds()
        self._returns[:] = 0
        self.reset_infos = _split(self.batch.info())
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._require_reset()
        return self.finish_step(self.batch.step(self._actions))

    def finish_step(self, step: Step) -> VecEnvStepReturn:
        """Report a step that the batch has made, and reset the envs whose episodes it ended."""
        batch, (rewards, solved, truncated, invalid) = self.batch, step
        self._returns += rewards
        infos = _split({**batch.info(invalid), "TimeLimit.truncated": truncated})
        done = solved | truncated
        ended = np.flatnonzero(done)
        if len(ended):
            now = round(time.time() - self._born, 6)
            for env, last in zip(ended.tolist(), batch.observe(ended), strict=True):
                total = round(self._returns.item(env), 6)
                episode = {"r": total, "l": batch.steps.item(env), "t": now}
                infos[env].update(terminal_observation=last, episode=episode)
            self._returns[ended] = 0
            batch.restart(ended)
            fresh = _split({key: values[ended] for key, values in batch.info().items()})
            for env, info in zip(ended.tolist(), fresh, strict=True):
                self.reset_infos[env] = info
        return self._observe(), rewards.astype(np.float32), done, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """`(n_envs, 4)`: the allowed actions."""
        self._require_reset()
        return self.batch.masks()

    def set_scramble_depth(self, depth: Depth) -> None:
        self.batch.set_scramble_depth(depth)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        envs = self._get_indices(indices)
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[envs])
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], indices)
            return [True] * self.num_envs
        if method_name == "render":
            frames = self.get_images()
            return [frames[env] for env in envs]
        if method_name not in _SETTERS:
            raise AttributeError(f"the batched env has no method {method_name!r}")
        self._require_all(method_name, indices)
        getattr(self, method_name)(*args, **kwargs)
        return [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        envs = self._get_indices(indices)
        if attr_name == "board":
            self._require_reset()
            return [Board(self.batch.tiles[env].tolist(), self.config.shape) for env in envs]
        if attr_name == "action_masks":
            return [lambda env=env: self.action_masks()[env] for env in envs]
        if attr_name not in _SHARED:
            raise AttributeError(f"the batched env has no attribute {attr_name!r}")
        return [getattr(self, attr_name)] * len(envs)

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in (*_SHARED, "board", "action_masks")

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name not in ARGUMENTS:
            raise AttributeError(
                f"{attr_name!r} cannot be set: only scramble_depth, max_steps and render_mode can"
            )
        self._require_all(attr_name, indices)
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks about Monitor to learn whether infos report episodes, and here they do.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        if self._renderer is None:
            return [None] * self.num_envs
        self._require_reset()
        return self._renderer.render_many(self.batch.tiles, self.batch.pictures)

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi":
            return "\n".join(self.get_images())
        return super().render(mode)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()

    def _get_indices(self, indices: VecEnvIndices) -> Sequence[int]:
        everyone = range(self.num_envs)
        if indices is None:
            return everyone
        envs = list(indices) if isinstance(indices, Iterable) else [indices]
        if not all(is_whole(env) and -self.num_envs <= env < self.num_envs for env in envs):
            raise refuse("indices", f"env numbers from 0 to {self.num_envs - 1:,}", indices)
        return [everyone[env] for env in envs]

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise refuse(f"indices for {name}", "all the envs, which share it", indices)

    def _observe(self) -> NDArray[Any]:
        if self.render_mode == "human":
            self.get_images()
        return self.batch.observe()

    def _require_reset(self) -> None:
        if not self.batch.started:
            raise ResetNeeded("call reset() first")


def _split(info: dict[str, NDArray[Any]]) -> list[dict[str, Any]]:
    """A dict of arrays as one dict an env, with Python's own numbers and bools."""
    columns = [values if values.ndim > 1 else values.tolist() for values in info.values()]
    return list(map(dict, map(zip, repeat(tuple(info)), zip(*columns, strict=True))))
