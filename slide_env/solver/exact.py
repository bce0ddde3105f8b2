"""Boards at an exact distance from the goal, for `exact_depth=True` and `sample_boards`.

Up to `listed_depth`, each depth has a pool of all its boards, sorted by tiles. A deeper board is
made afresh: a seed gives random candidates, and the first whose true distance is right is taken.
Seeded episodes rest on both, so neither may change. A better solver changes neither.
"""

from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.goals import Goal
from slide_env.rules import Tiles
from slide_env.solver.cache import cached_table
from slide_env.solver.proving import prove
from slide_env.solver.search import NO_BUDGET, Search
from slide_env.solver.tables import all_boards, has_table, layers, unpack

Pools = tuple[Tiles, NDArray[np.int64]]

_DEEPEST = {(4, 4): 60, (3, 4): 46, (4, 3): 46, (2, 6): 66, (6, 2): 66}


@cache
def deepest(goal: Goal) -> int:
    """The greatest depth that is offered."""
    if has_table(goal.shape):
        return int(all_boards(goal.shape, goal=goal.standard)[1].max())
    return _DEEPEST.get(goal.shape, 30)


def listed_depth(goal: Goal) -> int:
    """The depth up to which `exact_pools` holds every board. It is 0 beyond 16 cells."""
    if has_table(goal.shape):
        return deepest(goal)
    return 20 if len(goal.tiles) <= 16 else 0


def exact_pools(goal: Goal, low: int, high: int) -> Pools:
    """The boards of the listed depths from `low` to `high` as read-only `(M, cells)`, and offsets.

    The boards at distance `d` are the rows from `offsets[d - low]` up to `offsets[d - low + 1]`.
    """
    if low > listed_depth(goal):
        return np.zeros((0, 0), np.uint8), np.zeros(1, np.int64)
    tiles, offsets = _pools(goal)
    offsets = offsets[low - 1 : high + 1]
    return tiles[offsets[0] : offsets[-1]], offsets - offsets[0]


@lru_cache(maxsize=2)
def _pools(goal: Goal) -> Pools:
    """Every listed depth, from a table that holds the offsets and then the boards."""
    standard, cells, last = goal.standard, len(goal.tiles), listed_depth(goal)

    def build() -> Tiles:
        pools = [unpack(keys, cells) for keys in islice(layers(standard), 1, last + 1)]
        offsets = np.cumsum([0, *map(len, pools)], dtype=np.int64)
        return np.concatenate([offsets.view(np.uint8), *(pool.ravel() for pool in pools)])

    table = cached_table(f"pools-{standard.key}-1-{last}-v1", build)
    offsets, tiles = table[: 8 * (last + 1)], table[8 * (last + 1) :].reshape(-1, cells)
    if goal != standard:
        tiles = rules.frozen(goal.from_standard.tiles(tiles))
    return tiles, offsets.view(np.int64)


def fresh_boards(goal: Goal, depths: Any, seeds: Any) -> Tiles:
    """One board for each depth and seed: the first candidate of that seed that is at that depth."""
    depths, streams = np.asarray(depths), np.array(seeds, np.uint64)
    boards = np.empty((len(depths), len(goal.tiles)), np.uint8)
    for depth in set(depths.tolist()):
        rows, tried = np.flatnonzero(depths == depth), 0
        while len(rows):
            # Where hits are rare, larger rounds are quicker.
            tries = 1 if tried < 32 else tried // 2
            tiles, is_hit = _try(goal.standard, depth, streams, rows.repeat(tries))
            is_hit = is_hit.reshape(-1, tries)
            boards[rows] = tiles[tries * np.arange(len(rows)) + is_hit.argmax(axis=1)]
            rows, tried = rows[~is_hit.any(axis=1)], tried + tries
    return goal.from_standard.tiles(boards)


def _try(
    goal: Goal, depth: int, streams: NDArray[np.uint64], rows: NDArray[np.intp]
) -> tuple[Tiles, NDArray[np.bool_]]:
    """The next candidate of each stream in `rows`, and whether it is at `depth`."""
    from slide_env.compiled import shuffles, walk_routes, walks
    from slide_env.solver import patterns

    if goal.shape in _DEEPEST:
        patterns.databases(goal)  # many small searches are far quicker once these are loaded
    if depth > (40 if goal.shape == (4, 4) else 30):  # few longer walks are shortest paths
        tiles = shuffles(goal.tiles, goal.distances, depth, streams, rows)
        return tiles, prove(Search.of(tiles, depth), goal).bounds == depth
    tiles = walks(goal.tiles, walk_routes(goal.shape, goal.blank), depth, streams, rows)
    # The walk shows that `depth` moves are enough, so only shorter solutions are looked for.
    return tiles, ~prove(Search.of(tiles, depth - 1), goal, NO_BUDGET).solved
