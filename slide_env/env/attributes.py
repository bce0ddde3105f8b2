"""What every env shares: its arguments as attributes, its spec, and how it is copied."""

import copy
import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any, Self, TypeVar

import numpy as np
from gymnasium import logger
from gymnasium.envs.registration import EnvSpec

from slide_env._utils.checks import refuse
from slide_env.env import UPGRADES
from slide_env.env.arguments import EnvArguments
from slide_env.env.config import ARGUMENTS, EnvConfig
from slide_env.env.starts import Depth
from slide_env.render import RENDER_FPS, RENDER_MODES

METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}
_MOST_LISTED = 100_000  # a larger array of boards would fill the memory as lists
_Function = TypeVar("_Function", bound=Callable[..., Any])


def takes_env_arguments(function: _Function) -> _Function:
    """Show `EnvArguments` in the signature, so that `help` and notebooks list them."""
    *own, rest = inspect.signature(function).parameters.values()
    listed = inspect.signature(EnvArguments).parameters.values()
    vars(function)["__signature__"] = inspect.Signature([*own, *listed, rest])
    return function


def fixed(name: str, path: str) -> Any:
    """An attribute that the env was built from. It is read from `path`, and cannot be changed."""
    read = attrgetter(path)

    def write(env: object, value: Any) -> None:
        if not type(env).__module__.startswith(("slide_env.", "slide_agents.")):
            vars(env)[name] = value  # a user's subclass may have its own use for the name
        elif not np.array_equal(value, read(env)):
            raise AttributeError(
                f"{name} cannot be changed once the env is made: make another with {name}=..."
            )

    return property(lambda env: vars(env)[name] if name in vars(env) else read(env), write)


def _settable(name: str, write: Callable[[Any, Any], None]) -> Any:
    return property(attrgetter(f"_config.{name}"), write)


class IndependentCopies:
    """`copy.copy` gives an env that plays on by itself, as a tree search expects."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


class Attributes(IndependentCopies):
    """The base of the single, vector and SB3 envs. Each argument is an attribute."""

    _config: EnvConfig
    _follow: Callable[[Any], None]  # each env's way to take its next scrambles from a generator
    _spec: EnvSpec | None = None

    @property
    def config(self) -> EnvConfig:
        """The checked arguments. The spaces and tables were built from it."""
        return self._config

    def set_scramble_depth(self, depth: Depth) -> None:
        """Scramble every later episode to this depth."""
        self._config.starts = self._config.lasting_starts_at(depth)

    def set_max_steps(self, max_steps: int | None) -> None:
        """Change the step limit, from the episode in play on. None is the size's default."""
        self._config.max_steps = max_steps

    goal = fixed("goal", "_config.goal.board")
    scramble_depth = _settable("scramble_depth", lambda env, depth: env.set_scramble_depth(depth))
    max_steps = _settable("max_steps", lambda env, limit: env.set_max_steps(limit))
    render_mode = _settable("render_mode", lambda env, to: setattr(env.config, "render_mode", to))

    @property
    def spec(self) -> EnvSpec | None:
        """As `gym.make` gave it, but in values that JSON holds, so that Minari can store it."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            spec = replace(spec, kwargs={k: self._as_json(v, k) for k, v in spec.kwargs.items()})
        self._spec = spec

    def _as_json(self, value: Any, name: str = "") -> Any:
        if value is None or isinstance(value, str | os.PathLike):
            return value and os.fspath(value)
        if name == "goal":
            return str(self._config.goal)
        if name == "start_boards":
            is_large = isinstance(value, np.ndarray) and len(value) > _MOST_LISTED
            return value if is_large else SharedList(self._config.starts.pool.tolist())
        if type(value) in (list, tuple):
            return type(value)(map(self._as_json, value))
        is_number_or_pair = isinstance(value, np.generic | np.ndarray) and value.ndim <= 1
        return value.tolist() if is_number_or_pair else value

    def _can_render(self) -> bool:
        if self._config.render_mode is None:
            logger.warn("render() shows nothing unless the env has a render_mode")
        return self._config.render_mode is not None

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and it decides the next scrambles, until `reset` is given a seed."""
        return super().np_random  # type: ignore[misc, no-any-return]

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise refuse("np_random", "a numpy Generator, such as np.random.default_rng(0)", value)
        vars(self).update(_np_random=value, _np_random_seed=-1)
        self._follow(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for upgrade in UPGRADES:
            state = upgrade(state)
        vars(self).update(state)


for _name in ARGUMENTS:
    if not hasattr(Attributes, _name):
        setattr(Attributes, _name, fixed(_name, f"_config.{_name}"))


class SharedList(list[Any]):
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # every wrapper and every copy of the env copies the spec
