"""The distance of every board, for sizes of up to 10 cells."""

import math

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.progress import progress_bar
from slide_env.rules import Action, Shape, Size, Tiles, as_shape, shape_name
from slide_env.solver.arrays import Keys, layers, moved, pack, unpack
from slide_env.solver.cache import cached_table

_MAX_CELLS = 10


def has_table(shape: Size) -> bool:
    """Whether every board of this size is listed, with its distance."""
    return math.prod(as_shape(shape)) <= _MAX_CELLS


def all_boards(shape: Size) -> tuple[Tiles, NDArray[np.int64]]:
    """All solvable boards as `(N, cells)`, goal included, sorted by tiles; and their distances."""
    shape = as_shape(shape)
    if not has_table(shape):
        raise ValueError(
            f"{shape_name(shape)} has too many boards to list: the limit is {_MAX_CELLS} cells"
        )
    table = _table(shape)
    return unpack(table >> np.uint64(8), math.prod(shape)), (table & 255).astype(np.int64)


def look_up(tiles: Tiles, shape: Shape) -> NDArray[np.int64]:
    """The distances of the solvable boards in `(N, cells)`."""
    return (_table(shape)[_rows(tiles, shape)] & 255).astype(np.int64)


def descend(tiles: Tiles, shape: Shape) -> list[list[int]]:
    """Each board's first shortest solution in the order U, D, L, R."""
    name = f"first-moves-{shape_name(shape)}-v1"
    links = cached_table(name, lambda: _build_links(shape)).view(np.int32)
    rows, lengths = _rows(tiles, shape), look_up(tiles, shape)
    moves = np.empty((len(tiles), lengths.max()), np.uint8)
    for step in range(moves.shape[1]):
        rows, moves[:, step] = np.divmod(links[rows], len(Action))
    return [row[:length].tolist() for row, length in zip(moves, lengths, strict=True)]


def _rows(tiles: Tiles, shape: Shape) -> NDArray[np.intp]:
    return _table(shape).searchsorted(pack(tiles) << 8)


def _table(shape: Shape) -> Keys:
    """Sorted numbers, each a board's key followed by one byte of distance."""
    name = f"distances-{shape_name(shape)}-v1"
    return cached_table(name, lambda: _build(shape)).view(np.uint64)


def _build(shape: Shape) -> Keys:
    total = math.factorial(math.prod(shape)) // 2
    entries = []
    with progress_bar(f"Listing the {shape_name(shape)} boards") as report:
        for depth, keys in enumerate(layers(shape)):
            entries.append(keys << 8 | depth)
            report(sum(map(len, entries)) / total)
    return np.sort(np.concatenate(entries))


def _build_links(shape: Shape) -> NDArray[np.int32]:
    """`[row]`: 4 times the row that its first optimal move leads to, plus that move."""
    tiles, lengths = all_boards(shape)
    valid = rules.source_cells(shape)[tiles.argmin(axis=1)] >= 0
    links = np.full(len(tiles), -1, np.int32)
    for move in Action:
        rows = np.flatnonzero(valid[:, move] & (links < 0))
        after = _rows(moved(tiles[rows], np.array(move), shape), shape)
        closer = lengths[after] < lengths[rows]
        links[rows[closer]] = len(Action) * after[closer] + move
    return links.clip(min=0)  # the goal leads anywhere, as its moves are never read
