"""Every move from many boards at once: the step that a search repeats."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import is_many, refuse
from slide_env._utils.jit import kernel
from slide_env._utils.limits import require_memory
from slide_env.board import as_board
from slide_env.env.starts import as_tiles
from slide_env.rules import Shape, Size, Tiles, as_shape


def successors(tiles: Any, size: Size | None = None) -> tuple[Tiles, NDArray[np.bool_]]:
    """`(N, 4, cells)` boards, one for each action, and `(N, 4)` bools for which moves are valid.

    An invalid move gives the board itself.

    Args:
        tiles: `(N, cells)` tiles, or a list of boards.
        size: Only flat boards that are not square need it.
    """
    if not is_many(tiles):
        raise refuse("tiles", "an (N, cells) array, or a list of boards", tiles)
    if not _is_table(tiles):
        tiles = list(tiles)
        if not tiles or (np.isscalar(tiles[0]) and not isinstance(tiles[0], str)):
            raise refuse("tiles", "an (N, cells) array, or a list of boards", tiles)
    shape = _shape_of(tiles) if size is None else as_shape(size)
    cells = shape[0] * shape[1]
    # The kernel checks an array as it goes. `as_tiles` is slower, but says what is wrong.
    fits = _is_table(tiles) and tiles.shape[1] == cells
    fits = fits and tiles.min(initial=0) >= 0 and tiles.max(initial=0) < cells
    flat = np.array(tiles, np.uint8, order="C") if fits else as_tiles(shape, tiles, "tiles")
    require_memory("tiles", len(flat), 4 * cells + 4)
    boards, valid = np.empty((len(flat), 4, cells), np.uint8), np.empty((len(flat), 4), np.bool_)
    if not _expand(flat, rules.source_cells(shape).copy(), boards, valid):
        as_tiles(shape, flat, "tiles")
    return boards, valid


def _is_table(tiles: Any) -> bool:
    return isinstance(tiles, np.ndarray) and tiles.ndim == 2 and tiles.dtype.kind in "iu"


def _shape_of(tiles: Any) -> Shape:
    if len(tiles):
        return as_board(tiles[0]).shape
    return as_shape(math.isqrt(tiles.shape[1]))


@kernel
def _expand(tiles: Tiles, sources: NDArray[np.int16], boards: Tiles, valid: NDArray[Any]) -> bool:
    """False if a board holds a tile twice."""
    cells = tiles.shape[1]
    last_seen_in = np.full(cells, -1)
    for row in range(len(tiles)):
        blank = 0
        for cell in range(cells):
            tile = tiles[row, cell]
            if last_seen_in[tile] == row:
                return False
            last_seen_in[tile] = row
            blank += cell * (tile == 0)
        for action in range(4):
            for cell in range(cells):
                boards[row, action, cell] = tiles[row, cell]
            source = sources[blank, action]
            valid[row, action] = source >= 0
            if source >= 0:
                boards[row, action, blank], boards[row, action, source] = tiles[row, source], 0
    return True
