"""The env's arguments, checked once for every kind of env."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import flag, is_whole, one_of, real_number, refuse, whole_number
from slide_env.arrays import is_one_board, playable_tiles
from slide_env.board import Board
from slide_env.env.arguments import IMAGE_FITS, EnvArguments
from slide_env.env.observers import OBSERVERS
from slide_env.env.rewards import REWARDS, make_rewards
from slide_env.env.starts import Depth, Starts, as_depth, given_starts, scrambled_starts
from slide_env.goals import as_goal
from slide_env.render import RENDER_MODES
from slide_env.rules import Tiles, as_shape, usual_step_limit

if TYPE_CHECKING:
    from slide_env.render.renderer import Renderer

ARGUMENTS = (*(field.name for field in fields(EnvArguments)), "render_mode")
_MOST_STEPS = 2**31 - 1


class UnknownArgumentError(ValueError, TypeError):
    """A bad argument is a ValueError here, and Python's own habit for this one is a TypeError."""


class EnvConfig:
    """The checked `EnvArguments`, and the goal, starts, rewards and observer that they stand for.

    Envs read `starts`, `max_steps` and `render_mode` as they go, so those can be set again. Any
    other value is set once.
    """

    def __init__(self, **arguments: Any) -> None:
        for name in arguments:
            if name not in ARGUMENTS:
                # TorchRL looks for Python's own words, and then tries again without the argument.
                raise UnknownArgumentError(
                    f"unknown argument {name!r}: the env takes {', '.join(ARGUMENTS)}, "
                    f"and got an unexpected keyword argument {name!r}"
                )
        self._resolve(**arguments)
        if self.exact_depth and not self.starts.high:
            other = "scramble_depth='uniform'" if self.start_tiles is None else "start_boards"
            raise ValueError(f"exact_depth needs a number or pair as scramble_depth, not {other}")

    def _resolve(self, pictures: Any = None, render_mode: Any = None, **arguments: Any) -> None:
        given = EnvArguments(**arguments)
        self.shape = as_shape(given.size)
        self.size = self.shape[0] if is_whole(given.size) else self.shape
        self.cells = self.shape[0] * self.shape[1]
        self.goal = as_goal(given.goal, self.shape)
        self.mask_undo = flag("mask_undo", given.mask_undo)
        self.max_steps: Any = given.max_steps  # None becomes a number in __setattr__
        self.render_mode: str | None = render_mode

        self.reward = one_of("reward", given.reward, REWARDS)
        self.invalid_penalty = real_number("invalid_penalty", given.invalid_penalty, 0)
        self.rewards = make_rewards(self.reward, self.goal, self.invalid_penalty)

        self.observation = one_of("observation", given.observation, list(OBSERVERS))
        self.image, self.image_fit = given.image, given.image_fit
        has_frames = self.observation == "pixels"
        self.image_size = 84 if has_frames and given.image_size is None else given.image_size
        if self.image_fit is not None:
            one_of("image_fit", self.image_fit, IMAGE_FITS)
        self.pool_size, self.pool_seed = pool = given.pool_size, given.pool_seed
        if self.pool_size is not None and self.image is None:
            raise ValueError("pool_size needs image, the pictures to draw the pool from")
        if self.pool_seed is not None and self.pool_size is None:
            raise ValueError("pool_seed needs pool_size: without it, every picture is used")
        if has_frames:
            from slide_env.render.pixels import Pictures

            frame = self.image_size, self.goal, self.image_fit
            pictures = pictures or Pictures(self.shape, self.image, *frame, pool)
        elif self.image is not None or self.image_size is not None:
            raise ValueError("image and image_size need observation='pixels'")
        self.observer = OBSERVERS[self.observation](self.goal, pictures)
        self.picture_count: int = pictures.count if pictures else 1
        self._photos = None if self.image is None else pictures

        far = given.max_distance
        self.max_distance = None if far is None else whole_number("max_distance", far, 1)
        if self.max_distance:
            from slide_env.solver.tables import Table, has_table  # most envs do without the solver

            if not has_table(self.shape):
                raise refuse("size", "at most 10 cells under max_distance", self.size)
            self.table = Table(self.goal)
        self.exact_depth = flag("exact_depth", given.exact_depth)
        depth, boards = as_depth(given.scramble_depth), given.start_boards
        self.starts = self.starts_at(depth) if boards is None else given_starts(self.goal, boards)
        self.start_tiles = (
            None if boards is None else self._within("start_boards", self.starts.pool)
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "max_steps":
            limit = usual_step_limit(self.shape) if value is None else value
            value = whole_number(name, limit, 1, _MOST_STEPS)
        elif name == "render_mode":
            value = None if value is None else one_of(name, value, RENDER_MODES)
            self.close()
        elif hasattr(self, name) and not (name == "starts" and isinstance(value, Starts)):
            raise AttributeError(
                f"config.{name} cannot be changed: set the env's own attribute, or make another env"
            )
        super().__setattr__(name, value)

    def lasting_starts_at(self, depth: object) -> Starts:
        """The starts for a new `scramble_depth`, which holds for every later episode."""
        if self.start_tiles is not None:
            raise ValueError("scramble_depth cannot be set: every start comes from start_boards")
        return self.starts_at(depth)

    @property
    def scramble_depth(self) -> Depth | None:
        return self.starts.depth if self.start_tiles is None else None

    @property
    def start_boards(self) -> tuple[Board, ...] | None:
        if self.start_tiles is None:
            return None
        return tuple(Board._unchecked(tiles, self.shape) for tiles in self.start_tiles.tolist())

    def starts_at(self, depth: object) -> Starts:
        return scrambled_starts(self.goal, as_depth(depth), self.exact_depth, self.max_distance)

    def is_beyond(self, tiles: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of the boards in `(..., cells)` are further from the goal than `max_distance`."""
        if self.max_distance is None:
            return np.zeros(tiles.shape[:-1], np.bool_)
        return self.table.distances(self.table.rows(tiles)) > self.max_distance

    def _within(self, name: str, tiles: Tiles) -> Tiles:
        if len(far := tiles[self.is_beyond(tiles)]):
            allowed = f"within max_distance, which is {self.max_distance}"
            raise refuse(name, allowed, far[0].tolist())
        return tiles

    def read_options(self, options: object, count: int) -> Starts | Tiles:
        """Where `reset`'s options say that `count` envs start: a way to draw, or the boards."""
        if options is None:
            return self.starts
        # Minari reads its own option, and then passes it on to the env.
        known = ("board", "scramble_depth", "minari_autoseed")
        if not isinstance(options, Mapping):
            raise refuse("options", f"a dict with keys from {known}", options)
        for key in options:
            one_of("each key of options", key, known)
        board, depth = options.get("board"), options.get("scramble_depth")
        if board is None:
            return self.starts if depth is None else self.starts_at(depth)
        if depth is not None:
            raise ValueError("options may hold a board or a scramble_depth, not both")
        if not isinstance(board, list | tuple | np.ndarray) or is_one_board(self.shape, board):
            board = [board]
        elif len(board) != count:
            raise ValueError(f"board must be one board or {count:,}, not {len(board):,}")
        return self._within("board", playable_tiles(self.goal, board, "board"))

    @cached_property
    def renderer(self) -> "Renderer":
        from slide_env.render.renderer import Renderer

        return Renderer(str(self.render_mode), self.shape, self._photos, self.goal)

    def close(self) -> None:
        """Close the window, if one was opened."""
        if "renderer" in vars(self):
            vars(self).pop("renderer").close()

    def __getstate__(self) -> dict[str, Any]:
        """Plain values that make this config again, as it is now."""
        now = {"goal": str(self.goal), "scramble_depth": self.starts.depth}
        values = vars(self) | now | {"start_boards": self.start_tiles}
        # The cut pictures go too, because their files may be gone when the pickle is opened.
        return {name: values[name] for name in ARGUMENTS} | {"pictures": self._photos}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._resolve(**state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A tree search copies envs by the thousand. Copies share all but the window.
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        vars(twin).pop("renderer", None)
        return twin
