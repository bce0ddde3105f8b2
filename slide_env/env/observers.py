"""Boards as observations. Every result is a fresh array, which the caller may keep or change."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

if TYPE_CHECKING:
    from slide_env.render.pixels import Pictures


class Observer(Protocol):
    bytes_each: int

    def space(self) -> spaces.Space[Any]: ...

    def one(self, tiles: NDArray[np.int32], picture: int) -> NDArray[Any]:
        """`(cells,)` tiles as one observation."""

    def many(self, tiles: NDArray[np.uint8], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        """`(N, cells)` tiles as N observations."""


class TileObserver:
    def __init__(self, cells: int) -> None:
        self.cells, self.bytes_each = cells, 4 * cells

    def space(self) -> spaces.Space[Any]:
        # SB3 adds up nvec in this dtype, and a narrower one overflows on large boards.
        return spaces.MultiDiscrete(np.full(self.cells, self.cells), dtype=np.int32)

    def one(self, tiles: NDArray[np.int32], picture: int) -> NDArray[Any]:
        return tiles.copy()

    def many(self, tiles: NDArray[np.uint8], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        return tiles.astype(np.int32)


class OneHotObserver:
    def __init__(self, cells: int) -> None:
        self.length, self.bytes_each = cells * cells, 4 * cells * cells
        self.offsets = np.arange(cells) * cells

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 1, (self.length,), np.float32)

    def one(self, tiles: NDArray[np.int32], picture: int) -> NDArray[Any]:
        observation = np.zeros(self.length, np.float32)
        observation[self.offsets + tiles] = 1
        return observation

    def many(self, tiles: NDArray[np.uint8], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        observations = np.zeros((len(tiles), self.length), np.float32)
        np.put_along_axis(observations, self.offsets + tiles, 1, axis=1)
        return observations


class PixelObserver:
    def __init__(self, pictures: "Pictures") -> None:
        self.pictures, self.bytes_each = pictures, int(np.prod(pictures.frame_shape))

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self.pictures.frame_shape, np.uint8)

    def one(self, tiles: NDArray[np.int32], picture: int) -> NDArray[Any]:
        return self.pictures.one(tiles.astype(np.uint8), picture)

    def many(self, tiles: NDArray[np.uint8], pictures: NDArray[Any] | None = None) -> NDArray[Any]:
        chosen = np.zeros(len(tiles), np.int32) if pictures is None else pictures
        return self.pictures.many(tiles, chosen)
