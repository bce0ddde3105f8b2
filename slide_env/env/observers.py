"""Boards as observations. To add one, write its class and name it in `OBSERVERS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from slide_env.goals import Goal


class Observer(ABC):
    """Every result is a new array, which the caller may keep or change."""

    shows_tiles = False
    """Whether an observation only spells out which tile is in each cell."""

    def __init__(self, goal: Goal, pictures: Any = None) -> None:
        self.cells, self.pictures = len(goal.tiles), pictures
        self.bytes_each = self.many(goal.tiles[None]).nbytes

    @abstractmethod
    def space(self) -> spaces.Space[Any]:
        """The space of one observation."""

    @abstractmethod
    def many(self, tiles: NDArray[Any], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        """`(N, cells)` tiles as N observations. `pictures` says which picture each one shows."""

    def watch(self, tiles: NDArray[np.int32], picture: int) -> Callable[[], Any]:
        """A function that observes one board, as `tiles` holds it at the time of each call."""
        boards, pictures = tiles[None], np.array([picture])
        return lambda: self.many(boards, pictures)[0]


class TileObserver(Observer):
    shows_tiles = True

    def space(self) -> spaces.Space[Any]:
        # SB3 adds up nvec in this dtype, and a narrower one overflows on large boards.
        return spaces.MultiDiscrete(np.full(self.cells, self.cells), dtype=np.int32)

    def watch(self, tiles: NDArray[np.int32], picture: int) -> Callable[[], Any]:
        return tiles.copy

    def many(self, tiles: NDArray[Any], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        return tiles.astype(np.int32)


class OneHotObserver(Observer):
    shows_tiles = True

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (self.cells**2,), np.float32)

    def watch(self, tiles: NDArray[np.int32], picture: int) -> Callable[[], Any]:
        take = _unit_rows(self.cells).take
        return lambda: take(tiles, 0).ravel()

    def many(self, tiles: NDArray[Any], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        return _unit_rows(self.cells).take(tiles, 0).reshape(-1, self.cells**2)


@cache
def _unit_rows(cells: int) -> NDArray[np.float32]:
    return np.eye(cells, dtype=np.float32)


class PixelObserver(Observer):
    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self.pictures.frame_shape, np.uint8)

    def watch(self, tiles: NDArray[np.int32], picture: int) -> Callable[[], Any]:
        return partial(self.pictures.one, tiles, picture)

    def many(self, tiles: NDArray[Any], pictures: NDArray[Any] | None = None) -> Any:
        chosen = np.zeros(len(tiles), np.int32) if pictures is None else pictures
        return self.pictures.many(tiles, chosen)


class ViewObserver(Observer):
    def __init__(self, goal: Goal, pictures: Any = None) -> None:
        from slide_env.env import view  # it loads numba

        self._views, self._layout, self._length = view.views, view.layout_of(goal), view.LENGTH
        super().__init__(goal)

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 32, (self._length,), np.float32)

    def many(self, tiles: NDArray[Any], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        return self._views(tiles, self._layout)


OBSERVERS: dict[str, type[Observer]] = {
    "tiles": TileObserver,
    "onehot": OneHotObserver,
    "view": ViewObserver,
    "pixels": PixelObserver,
}
