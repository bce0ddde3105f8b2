"""The batch as a Stable-Baselines3 `VecEnv`."""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from itertools import chain, pairwise, repeat
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from slide_agents._utils.option_types import SIZES
from slide_env import Board
from slide_env._utils.checks import is_whole, refuse, require_memory, whole_number
from slide_env.env.attributes import METADATA, takes_env_arguments
from slide_env.env.batch import Batch, BatchAttributes, Step
from slide_env.env.config import ARGUMENTS, EnvConfig
from slide_env.env.starts import Depth
from slide_env.rng import env_seeds, seed_streams

_INFO_BYTES = 1200
_SETTERS = ("set_scramble_depth", "set_max_steps")
_SHARED = ("metadata", "observation_space", "action_space", "config", *ARGUMENTS, *_SETTERS)


@takes_env_arguments
def make_vec_env(
    n_envs: int, seed: Any = None, *, sizes: Any = None, **env_arguments: Any
) -> "SlideVecEnv":
    """Make `n_envs` puzzles in one array, as an SB3 `VecEnv` with masks.

    Each env reports its episodes in `info["episode"]`, as `Monitor` would.

    Args:
        n_envs: How many puzzles.
        seed: One seed for the batch, or a list with a seed for each env.
        sizes: In place of `size`, sizes that share the envs evenly. It needs `observation="view"`.
        **env_arguments: The arguments of `SlidePuzzle-v0`.
    """
    require_memory("n_envs", whole_number("n_envs", n_envs, 1), _INFO_BYTES)
    if sizes is None:
        env = SlideVecEnv(Batch(EnvConfig(**env_arguments), n_envs, "n_envs"))
    elif "size" in env_arguments or env_arguments.get("observation") != "view":
        raise ValueError('sizes takes the place of size, and needs observation="view"')
    else:
        shapes = SIZES.check("sizes", sizes)
        shares = np.array_split(np.arange(whole_number("n_envs", n_envs, len(shapes))), len(shapes))
        parts = zip(map(len, shares), shapes, strict=True)
        env = MixedVecEnv([make_vec_env(n, size=shape, **env_arguments) for n, shape in parts])
    if seed is not None:
        env.seed(seed)
    return env


class SlideVecEnv(BatchAttributes, VecEnv):
    """Behaves as a `DummyVecEnv` of monitored single envs, except that they share settings.

    Also, no `terminal_observation` is beyond `max_distance`, since SB3 would learn from it.
    """

    def __init__(self, batch: Batch) -> None:
        self.batch, self._config = batch, batch.config
        super().__init__(batch.count, batch.config.observer.space(), gymnasium.spaces.Discrete(4))
        self.metadata = dict(METADATA)
        self._actions: Any = None
        self._next_options: Any = None
        self._returns = np.zeros(batch.count)
        self._born = time.time()

    def seed(self, seed: Any = None) -> Sequence[int | None]:
        """Seed the next `reset`, with one seed or a list of them. Returns each env's own seed."""
        seeds = self.batch.check_seed(secrets.randbits(32) if seed is None else seed)
        self._seeds = env_seeds(seeds, self.num_envs).tolist() if is_whole(seeds) else seeds
        return list(self._seeds)

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Options for the next `reset`: one dict for all the envs, or a list with one each."""
        self._read_options(options)  # a bad one is refused now, not halfway through a reset
        self._next_options = deepcopy(options)

    def _read_options(self, options: Any) -> list[tuple[NDArray[np.intp], Any]]:
        """Groups of envs, each with where they start."""
        envs = np.arange(self.num_envs)
        if not isinstance(options, list):
            return [(envs, self.batch.read_options(options, len(envs)))]
        if len(options) != len(envs):
            raise refuse("options", f"one dict, or a list of {len(envs):,}", options)
        return [(envs[[env]], self.batch.read_options(own, 1)) for env, own in enumerate(options)]

    def reset(self) -> NDArray[Any]:
        for envs, start in self._read_options(self._next_options):
            seed_streams(self.batch.streams, self._seeds, envs)
            self.batch.restart(envs, start)
        self._next_options = None
        self._reset_seeds()
        self.reset_infos = _split(self.batch.info())
        return self._observe()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        return self.finish_step(self.batch.step_within(self._actions), self.batch.restart)

    def finish_step(self, step: Step, restart: Callable[[Any], None]) -> VecEnvStepReturn:
        """Report a step that the batch has made, and restart the envs whose episodes it ended."""
        batch, (rewards, solved, truncated, invalid) = self.batch, step
        self._returns = np.where(batch.steps > 1, self._returns, 0) + rewards
        infos = _split({**batch.info(invalid), "TimeLimit.truncated": truncated})
        done = solved | truncated
        ended = np.flatnonzero(done)
        if len(ended):
            now = round(time.time() - self._born, 6)
            for env, last in zip(ended.tolist(), batch.observe(ended), strict=True):
                total = round(self._returns.item(env), 6)
                episode = {"r": total, "l": batch.steps.item(env), "t": now}
                infos[env].update(terminal_observation=last, episode=episode)
            restart(ended)
            fresh = _split({key: values[ended] for key, values in batch.info().items()})
            for env, info in zip(ended.tolist(), fresh, strict=True):
                self.reset_infos[env] = info
        return self._observe(), rewards.astype(np.float32), done, infos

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
            self.batch.require_reset("reading the board")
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
            settable = "scramble_depth, max_steps and render_mode"
            raise AttributeError(f"{attr_name!r} cannot be changed: only {settable} can")
        self._require_all(attr_name, indices)
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks about Monitor to learn whether infos report episodes, and here they do.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return self.batch.frames() if self.render_mode else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi":
            return "\n".join(self.get_images())
        return super().render(mode)

    def close(self) -> None:
        self._config.close()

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


class MixedVecEnv(SlideVecEnv):
    """Parts with one observation space, side by side. Its attributes are the first part's."""

    num_envs = 0
    batch = property(lambda self: self.parts[0].batch)
    _config = property(lambda self: self.parts[0].config)

    def __init__(self, parts: Sequence[SlideVecEnv]) -> None:
        self.parts, self.num_envs = parts, sum(part.num_envs for part in parts)
        VecEnv.__init__(self, self.num_envs, parts[0].observation_space, parts[0].action_space)

    def seed(self, seed: Any = None) -> Sequence[int | None]:
        seed = secrets.randbits(32) if seed is None else seed
        if is_whole(seed):
            seed = env_seeds(self.batch.check_seed(seed), self.num_envs).tolist()
        return _listed(part.seed(own) for part, own in self._shared("seed", seed))

    def set_options(self, options: Any = None) -> None:
        is_list = isinstance(options, list)
        for part, own in self._shared("options", options if is_list else [options] * self.num_envs):
            part.set_options(own)

    def reset(self) -> NDArray[Any]:
        observations = np.concatenate([part.reset() for part in self.parts])
        self.reset_infos = _listed(part.reset_infos for part in self.parts)
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        for part, own in self._shared("actions", actions):
            part.step_async(own)

    def step_wait(self) -> VecEnvStepReturn:
        step = joined([part.step_wait() for part in self.parts])
        self.reset_infos = _listed(part.reset_infos for part in self.parts)
        return step

    def action_masks(self) -> NDArray[np.bool_]:
        return np.concatenate([part.action_masks() for part in self.parts])

    def set_scramble_depth(self, depth: Depth) -> None:
        for part in self.parts:
            part.set_scramble_depth(depth)

    def set_max_steps(self, max_steps: int | None) -> None:
        for part in self.parts:
            part.set_max_steps(max_steps)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        values = _listed(part.get_attr(attr_name) for part in self.parts)
        return [values[env] for env in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        frames = _listed(part.get_images() for part in self.parts)
        if self.render_mode != "rgb_array":
            return frames
        largest = np.max([frame.shape for frame in frames], axis=0)  # SB3 tiles equal frames
        return [np.pad(one, [(0, more) for more in largest - one.shape]) for one in frames]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def _shared(self, name: str, values: Any) -> Iterable[tuple[SlideVecEnv, Any]]:
        """Each part with its share of `values`, which has one for each env."""
        if not hasattr(values, "__len__") or len(values) != self.num_envs:
            raise refuse(name, f"one for each of the {self.num_envs:,} envs", values)
        spans = pairwise(np.cumsum([0, *(part.num_envs for part in self.parts)]))
        return zip(self.parts, (values[first:end] for first, end in spans), strict=True)


def joined(steps: Sequence[Any]) -> VecEnvStepReturn:
    """What the parts' steps returned, as one step."""
    *arrays, infos = zip(*steps, strict=True)
    observations, rewards, dones = map(np.concatenate, arrays)
    return observations, rewards, dones, _listed(infos)


def _listed(parts: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(parts))


def _split(info: dict[str, NDArray[Any]]) -> list[dict[str, Any]]:
    """A dict of arrays as one dict an env, with Python's own numbers and bools."""
    columns = [values if values.ndim > 1 else values.tolist() for values in info.values()]
    return list(map(dict, map(zip, repeat(tuple(info)), zip(*columns, strict=True))))
