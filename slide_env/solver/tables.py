"""Boards listed by breadth-first search, and the tables of every board on up to 10 cells.

A board of up to 16 cells packs into a *key* of 4 bits a cell. Keys sort as the boards' tiles do.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from operator import getitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.arrays import moved
from slide_env.goals import Goal, as_goal
from slide_env.rules import Size, Tiles, as_shape, shape_name
from slide_env.solver.cache import cached_table

Keys = NDArray[np.uint64]
MAX_CELLS = 10
_SHIFTS = np.arange(60, -1, -4).astype(np.uint64)  # a board of n cells uses the last n


def has_table(size: Size) -> bool:
    """Whether every board of this size is listed, with its distance: up to 10 cells."""
    return math.prod(as_shape(size)) <= MAX_CELLS


def all_boards(size: Size, *, goal: Any = None) -> tuple[Tiles, NDArray[np.int64]]:
    """All solvable boards as `(N, cells)`, goal included, sorted by tiles; and their distances."""
    shape = as_shape(size)
    if not has_table(shape):
        raise ValueError(f"{shape_name(shape)} has too many boards to list: the limit is 10 cells")
    goal = as_goal(goal, shape)
    entries = Table(goal).entries
    tiles, lengths = unpack(entries >> 8, len(goal.tiles)), (entries & 255).astype(np.int64)
    if goal == goal.standard:
        return tiles, lengths
    tiles = goal.from_standard.tiles(tiles)
    order = pack(tiles).argsort()
    return tiles[order], lengths[order]


@lru_cache(maxsize=16)
class Table:
    """The distance and the optimal moves of every solvable board, under any goal.

    `entries` is sorted. Each is a board's key in the standard view, and then a byte of distance.
    The methods for one board are plain Python, since NumPy's calls would take ten times as long.
    """

    def __init__(self, goal: Goal) -> None:
        def build() -> Keys:
            by_distance = enumerate(layers(goal.standard))
            return np.sort(np.concatenate([keys << 8 | length for length, keys in by_distance]))

        self._goal = goal
        self.entries = cached_table(f"distances-{goal.standard.key}-v1", build).view(np.uint64)
        # A tile adds its standard name times its cell's weight to an entry.
        self._weights = 256 << _SHIFTS[-len(goal.tiles) :][goal.from_standard.cells]
        self._names = goal.to_standard.names.astype(np.uint64)
        self._parts, self._numbers = (
            np.outer(self._weights, self._names).tolist(),
            self.entries.data,
        )

    def row(self, tiles: Sequence[int]) -> int:
        return bisect_left(self._numbers, sum(map(getitem, self._parts, tiles)))

    def rows(self, tiles: Tiles) -> NDArray[np.intp]:
        return self.entries.searchsorted(self._names.take(tiles) @ self._weights)

    def distance(self, row: int) -> int:
        return self._numbers[row] & 255

    def distances(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        return (self.entries[rows] & 255).astype(np.int64)

    @cached_property
    def marks(self) -> NDArray[np.bool_]:
        """`[row, move]`: whether that move begins a shortest solution."""
        goal, actions = self._goal.standard, self._goal.to_standard.actions
        marks = cached_table(f"optimal-moves-{goal.key}-v1", lambda: _closer_rows(goal) >= 0)
        return rules.frozen(marks.view(np.bool_).reshape(-1, 4).take(actions, axis=1))


def descend(tiles: Tiles, goal: Goal, moves: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Write each board's first shortest solution into its row of `moves`, and give the lengths.

    Here and below, `goal` is standard.
    """
    links = cached_table(f"first-moves-{goal.key}-v1", lambda: _links(goal)).view(np.int32)
    rows: Any = Table(goal).rows(tiles)
    lengths, rows = Table(goal).distances(rows), rows.squeeze()  # one board is quicker as a scalar
    for step in range(lengths.max()):
        link = links[rows]
        rows, moves[:, step] = link >> 2, link & 3
    return lengths


def pack(tiles: Tiles) -> Keys:
    return np.asarray(tiles @ (np.uint64(1) << _SHIFTS[-tiles.shape[-1] :]))


def unpack(keys: NDArray[Any], cells: int) -> Tiles:
    return np.stack([(keys >> shift).astype(np.uint8) & 15 for shift in _SHIFTS[-cells:]], axis=1)


def layers(goal: Goal) -> Iterator[Keys]:
    """The sorted keys of every board at distance 0, 1, 2, ..."""
    shifts = _SHIFTS[-len(goal.tiles) :]
    before, layer = np.empty(0, np.uint64), pack(goal.tiles[None])
    while len(layer):
        yield layer
        reached = []
        for blank, sources in enumerate(rules.source_cells(goal.shape)):
            keys = layer[(layer >> shifts[blank]) & 15 == 0]
            for source in sources[sources >= 0]:
                tile = (keys >> shifts[source]) & 15
                reached.append(keys ^ (tile << shifts[source]) ^ (tile << shifts[blank]))
        keys = np.sort(np.concatenate(reached))
        is_new = np.append(True, keys[1:] != keys[:-1])
        # A move changes the distance by exactly one, so only the layer before can come up again.
        at = np.searchsorted(keys, before).clip(max=len(keys) - 1)
        is_new[at[keys[at] == before]] = False
        before, layer = layer, keys[is_new]


def _closer_rows(goal: Goal) -> NDArray[np.int32]:
    """`[row, move]`: the row that the move leads to if that is nearer the goal, and else -1."""
    tiles, lengths = all_boards(goal.shape, goal=goal)
    valid = rules.source_cells(goal.shape)[tiles.argmin(axis=1)] >= 0
    closer = np.full(valid.shape, -1, np.int32)
    for move in range(4):
        rows = np.flatnonzero(valid[:, move])
        after = Table(goal).rows(moved(tiles[rows], np.array(move), goal.shape))
        closer[rows, move] = np.where(lengths[after] < lengths[rows], after, -1)
    return closer


def _links(goal: Goal) -> NDArray[np.int32]:
    """`[row]`: 4 times the row that its first optimal move leads to, plus that move."""
    closer = _closer_rows(goal)
    moves = (closer >= 0).argmax(axis=1)
    links = 4 * closer[np.arange(len(closer)), moves] + moves
    return np.asarray(links.clip(min=0), np.int32)  # the goal's is never used
