"""The distance of every board, for sizes of up to 10 cells. Each standard goal has a table."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.progress import progress_bar
from slide_env.goals import Goal, as_goal
from slide_env.rules import Action, Size, Tiles, as_shape, shape_name
from slide_env.solver.arrays import Keys, layers, moved, pack, unpack
from slide_env.solver.cache import cached_table

_MAX_CELLS = 10


def has_table(shape: Size) -> bool:
    """Whether every board of this size is listed, with its distance."""
    return math.prod(as_shape(shape)) <= _MAX_CELLS


def all_boards(shape: Size, *, goal: Any = None) -> tuple[Tiles, NDArray[np.int64]]:
    """All solvable boards as `(N, cells)`, goal included, sorted by tiles; and their distances."""
    shape = as_shape(shape)
    if not has_table(shape):
        raise ValueError(
            f"{shape_name(shape)} has too many boards to list: the limit is {_MAX_CELLS} cells"
        )
    aim = as_goal(goal, shape)
    table = _table(aim.standard)
    tiles, lengths = unpack(table >> np.uint64(8), math.prod(shape)), (table & 255).astype(np.int64)
    if aim == aim.standard:
        return tiles, lengths
    order = pack(tiles := aim.from_standard.tiles(tiles)).argsort()
    return tiles[order], lengths[order]


def look_up(tiles: Tiles, goal: Goal) -> NDArray[np.int64]:
    """The distances of the solvable boards in `(N, cells)`."""
    return (_table(goal)[_rows(tiles, goal)] & 255).astype(np.int64)


def look_up_play(tiles: Tiles, goal: Goal) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The distances, and `(N, 4)` marks on the moves that begin a shortest solution."""
    marks = cached_table(f"optimal-moves-{goal.key}-v1", lambda: _build_marks(goal))
    rows = _rows(tiles, goal)
    found = marks.view(np.uint32)[rows].view(np.bool_).reshape(-1, len(Action))
    return (_table(goal)[rows] & 255).astype(np.int64), found


def descend(tiles: Tiles, goal: Goal) -> list[list[int]]:
    """Each board's first shortest solution in the order U, D, L, R."""
    links = cached_table(f"first-moves-{goal.key}-v1", lambda: _build_links(goal)).view(np.int32)
    rows, lengths = _rows(tiles, goal), look_up(tiles, goal)
    moves = np.empty((len(tiles), lengths.max()), np.uint8)
    for step in range(moves.shape[1]):
        rows, moves[:, step] = np.divmod(links[rows], len(Action))
    return [row[:length].tolist() for row, length in zip(moves, lengths, strict=True)]


def _rows(tiles: Tiles, goal: Goal) -> NDArray[np.intp]:
    return _table(goal).searchsorted(pack(tiles) << 8)


def _table(goal: Goal) -> Keys:
    """Sorted numbers, each a board's key followed by one byte of distance."""
    return cached_table(f"distances-{goal.key}-v1", lambda: _build(goal)).view(np.uint64)


def _build(goal: Goal) -> Keys:
    total = math.factorial(len(goal.tiles)) // 2
    entries = []
    with progress_bar(f"Listing the {shape_name(goal.shape)} boards") as report:
        for depth, keys in enumerate(layers(goal)):
            entries.append(keys << 8 | depth)
            report(sum(map(len, entries)) / total)
    return np.sort(np.concatenate(entries))


def _closer_rows(goal: Goal) -> NDArray[np.int32]:
    """`[row, move]`: the row that the move leads to if that is nearer the goal, and else -1."""
    tiles, lengths = all_boards(goal.shape, goal=goal)
    valid = rules.source_cells(goal.shape)[tiles.argmin(axis=1)] >= 0
    closer = np.full(valid.shape, -1, np.int32)
    for move in Action:
        rows = np.flatnonzero(valid[:, move])
        after = _rows(moved(tiles[rows], np.array(move), goal.shape), goal)
        closer[rows, move] = np.where(lengths[after] < lengths[rows], after, -1)
    return closer


def _build_marks(goal: Goal) -> NDArray[np.bool_]:
    return _closer_rows(goal) >= 0


def _build_links(goal: Goal) -> NDArray[np.int32]:
    """`[row]`: 4 times the row that its first optimal move leads to, plus that move."""
    closer = _closer_rows(goal)
    moves = (closer >= 0).argmax(axis=1)
    links = len(Action) * closer[np.arange(len(closer)), moves] + moves
    return np.asarray(links.clip(min=0), np.int32)  # the goal's is never read
