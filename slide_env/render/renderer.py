"""The envs' three render modes. Nothing is drawn or opened until the first frame."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import require_memory
from slide_env.board import Board
from slide_env.goals import Goal
from slide_env.render.frames import Painter
from slide_env.render.pixels import Pictures
from slide_env.rules import Shape, Tiles, shape_name

_BOARDS_IN_WINDOW, _WINDOW_SIDE = 16, 720


class Renderer:
    """Shows boards as text, as frames or in a window. With `pictures`, tiles show their pieces."""

    def __init__(
        self, mode: str, shape: Shape, pictures: Pictures | None = None, goal: Goal | None = None
    ) -> None:
        self._mode, self._shape = mode, shape
        self._painter = lru_cache(32)(partial(Painter, shape, pictures=pictures, goal=goal))
        self._screen: Any = None

    def render_many(self, tiles: Tiles, pictures: NDArray[Any]) -> tuple[Any, ...]:
        """A frame for each board. In "human" mode the first 16 boards share one window."""
        side = min(96, max(48, 480 // max(self._shape)))
        if self._mode == "ansi":
            return tuple(f"{Board._unchecked(row, self._shape)}\n" for row in tiles.tolist())
        if self._mode == "rgb_array":
            return self._draw(tiles, pictures, side)
        from slide_env.render.screen import Screen  # pygame is optional

        if self._screen is None or self._screen.is_open:  # the user may have closed it
            shown = tiles[:_BOARDS_IN_WINDOW]
            across = math.ceil(math.sqrt(len(shown)))
            side = min(side, _WINDOW_SIDE // (across * max(self._shape)))
            sheet = _side_by_side(self._draw(shown, pictures, side), across)
            title = f"Slide puzzle {shape_name(self._shape)}"
            self._screen = self._screen or Screen(title, (sheet.shape[1], sheet.shape[0]))
            self._screen.show(sheet)
        return (None,) * len(tiles)

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None

    def _draw(self, tiles: Tiles, pictures: NDArray[Any], side: int) -> tuple[Any, ...]:
        frame_shape = self._painter(side, picture=int(pictures[0])).frame_shape
        require_memory("rendering num_envs", len(tiles), math.prod(frame_shape))
        boards = zip(tiles, map(int, pictures), strict=False)
        return tuple(self._painter(side, picture=picture).draw(board) for board, picture in boards)


def _side_by_side(frames: tuple[Any, ...], across: int) -> Any:
    padded = [*frames, *[np.zeros_like(frames[0])] * (-len(frames) % across)]
    return np.vstack([np.hstack(padded[at : at + across]) for at in range(0, len(padded), across)])
