"""An env's arguments as its attributes: each reads back, and takes effect or refuses when set."""

import copy
import os
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium.envs.registration import EnvSpec

from slide_env.env.config import EnvConfig
from slide_env.env.starts import Depth

if TYPE_CHECKING:
    from slide_env.render.renderer import Renderer

_MOST_LISTED = 100_000  # a larger array of boards would fill the memory as lists


class Fixed:
    """An argument that the env's tables or spaces were built from, found at `path`."""

    def __init__(self, path: str) -> None:
        self._read = attrgetter(path)

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: object, owner: type) -> Any:
        if env is None:
            return self
        return vars(env)[self._name] if self._name in vars(env) else self._read(env)

    def __set__(self, env: object, value: Any) -> None:
        if not type(env).__module__.startswith(("slide_env.", "slide_agents.")):
            vars(env)[self._name] = value  # a user's subclass may have its own use for the name
        elif not np.array_equal(value, self._read(env)):
            raise AttributeError(
                f"{self._name} cannot be changed once the env is made: make another with "
                f"{self._name}=..."
            )


class IndependentCopies:
    """`copy.copy` gives an env that plays on by itself, as a tree search expects."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)


class Attributes(IndependentCopies):
    """What the single, vector and SB3 envs share. `step` reads the config, and none of these."""

    config: EnvConfig
    _renderer: "Renderer | None"
    _spec: EnvSpec | None = None

    size = Fixed("config.size")
    goal = Fixed("config.goal.board")
    exact_depth = Fixed("config.exact_depth")
    start_boards = Fixed("config.start_boards")
    observation = Fixed("config.observation")
    image = Fixed("config.image")
    image_size = Fixed("config.image_size")
    reward = Fixed("config.reward")
    invalid_penalty = Fixed("config.rewards.invalid_penalty")
    mask_undo = Fixed("config.mask_undo")

    def set_scramble_depth(self, depth: Depth) -> None:
        """Scramble every later episode to this depth."""
        self.config.starts = self.config.lasting_starts_at(depth)

    def set_max_steps(self, max_steps: int | None) -> None:
        """Change the step limit, from the episode in play on. None is the size's default."""
        self.config.set_max_steps(max_steps)

    @property
    def scramble_depth(self) -> Depth | None:
        """None under `start_boards`."""
        return None if self.config.has_start_boards else self.config.starts.depth

    @scramble_depth.setter
    def scramble_depth(self, depth: Depth) -> None:
        self.set_scramble_depth(depth)

    @property
    def max_steps(self) -> int:
        return self.config.max_steps

    @max_steps.setter
    def max_steps(self, max_steps: int | None) -> None:
        self.set_max_steps(max_steps)

    @property
    def render_mode(self) -> str | None:
        return self.config.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode != self.config.render_mode:
            self.config.set_render_mode(mode)
            if self._renderer is not None:
                self._renderer.close()
            self._renderer = self.config.make_renderer()

    @property
    def spec(self) -> EnvSpec | None:
        """As `gym.make` gave it, but in values that JSON holds, so that Minari can store it."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if isinstance(spec, EnvSpec):
            kwargs = {name: self._as_json(name, value) for name, value in spec.kwargs.items()}
            spec = replace(spec, kwargs=kwargs)
        self._spec = spec

    def _as_json(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, str | os.PathLike):
            return _plain(value)
        if name == "goal":
            return str(self.config.goal)
        if name == "start_boards":
            is_large = isinstance(value, np.ndarray) and len(value) > _MOST_LISTED
            return value if is_large else _SharedList(self.config.starts.pool.tolist())
        return _plain(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            # Older pickles hold as plain attributes what are now properties.
            is_property = isinstance(getattr(type(self), name, None), property)
            vars(self)[f"_{name}" if is_property else name] = value


class _SharedList(list[Any]):
    def __deepcopy__(self, memo: dict[int, Any]) -> "_SharedList":
        return self  # every wrapper and every copy of the env copies the spec


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    is_number_or_pair = isinstance(value, np.generic | np.ndarray) and value.ndim <= 1
    return value.tolist() if is_number_or_pair else value
