"""The envs' three render modes. Nothing is drawn, opened or imported until the first frame."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import one_of
from slide_env._utils.limits import require_memory
from slide_env.board import Board
from slide_env.goals import Goal
from slide_env.render import RENDER_FPS, RENDER_MODES
from slide_env.rules import Shape, Tiles, shape_name

if TYPE_CHECKING:
    from slide_env.render.frames import Painter
    from slide_env.render.pixels import Pictures
    from slide_env.render.screen import Screen

_BOARDS_IN_WINDOW = 16
_WINDOW_SIDE = 720
_PAINTERS_KEPT = 32

Frame = str | NDArray[np.uint8] | None


class Renderer:
    """Shows boards as text, frames or in a window; as the pieces of `pictures`, if given."""

    def __init__(
        self, mode: str, shape: Shape, pictures: "Pictures | None" = None, goal: Goal | None = None
    ) -> None:
        self._mode = one_of("render_mode", mode, RENDER_MODES)
        self._shape, self._pictures, self._goal = shape, pictures, goal
        self._side = min(96, max(48, 480 // max(shape)))
        self._painters: dict[tuple[int, int], Painter] = {}
        self._screen: Screen | None = None

    def render(self, tiles: Tiles, picture: int = 0) -> Frame:
        """One board, `(cells,)`."""
        return self.render_many(np.asarray(tiles)[None], np.array([picture]))[0]

    def render_many(self, tiles: Tiles, pictures: NDArray[np.integer[Any]]) -> tuple[Frame, ...]:
        """`(N, cells)` and `(N,)`. In "human" mode the first 16 boards share one window."""
        if self._mode == "ansi":
            return tuple(f"{Board._unchecked(row, self._shape)}\n" for row in tiles.tolist())
        if self._mode == "human":
            self._show(tiles[:_BOARDS_IN_WINDOW], pictures[:_BOARDS_IN_WINDOW])
            return (None,) * len(tiles)
        frame_bytes = math.prod(self._painter(pictures[0], self._side).frame_shape)
        require_memory("rendering num_envs", len(tiles), frame_bytes)
        return tuple(self._draw(tiles, pictures, self._side))

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None

    def _painter(self, picture: int, side: int) -> "Painter":
        from slide_env.render.frames import Painter

        key = (int(picture) if self._pictures else 0, side)
        if key not in self._painters:
            if len(self._painters) >= _PAINTERS_KEPT:
                del self._painters[next(iter(self._painters))]
            self._painters[key] = Painter(self._shape, side, self._pictures, key[0], self._goal)
        return self._painters[key]

    def _draw(self, tiles: Tiles, pictures: NDArray[Any], side: int) -> list[NDArray[np.uint8]]:
        boards = zip(tiles, pictures, strict=True)
        return [self._painter(picture, side).draw(board) for board, picture in boards]

    def _show(self, tiles: Tiles, pictures: NDArray[Any]) -> None:
        from slide_env.render.screen import Screen

        if self._screen is not None and not self._screen.is_open:
            return  # the user closed it, and the episode goes on without it
        across = math.ceil(math.sqrt(len(tiles)))
        side = min(self._side, _WINDOW_SIDE // (across * max(self._shape)))
        sheet = _contact_sheet(self._draw(tiles, pictures, side), across)
        if self._screen is None:
            title = f"Slide puzzle {shape_name(self._shape)}"
            self._screen = Screen(title, (sheet.shape[1], sheet.shape[0]), RENDER_FPS)
        self._screen.show(sheet)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy opens a window of its own, when it first renders.
        return Renderer, (self._mode, self._shape, self._pictures, self._goal)


def _contact_sheet(frames: list[NDArray[np.uint8]], across: int) -> NDArray[np.uint8]:
    gap = 4
    height, width = (side + gap for side in frames[0].shape[:2])
    sheet = np.zeros((math.ceil(len(frames) / across) * height, across * width, 3), np.uint8)
    for number, frame in enumerate(frames):
        row, col = divmod(number, across)
        sheet[row * height :, col * width :][: height - gap, : width - gap] = frame
    return sheet[:-gap, :-gap]
