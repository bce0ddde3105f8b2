"""Pools of boards at an exact distance, for `exact_depth=True`.

Seeded episodes draw from these pools by row, so neither their boards nor their order may change.
Each is defined by seeds and true distance alone, and sorted by tiles, so a better solver changes
nothing. Other goals see their standard goal's pools. There are three kinds:

    every     every board at that distance
    descents  evenly drawn boards, each taken along its first shortest solution to that distance
    walks     the walks from the goal that turn out to be shortest paths
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules, scrambling
from slide_env._utils.checks import is_whole
from slide_env._utils.progress import progress_bar
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import Size, Tiles, as_shape, shape_name
from slide_env.solver.arrays import layers, moved, pack, unpack
from slide_env.solver.cache import cached_table
from slide_env.solver.tables import all_boards, has_table

Pools = tuple[Tiles, NDArray[np.int64]]
_Maker = Callable[[Goal, range], list[Tiles]]

_SEED = 0
_EVERY_CELLS, _EVERY_DEPTH = 16, 20
_DESCENTS = {(4, 4): (8192, 60), (3, 4): (32768, 46), (2, 6): (32768, 66)}  # boards, deepest
_WALKS, _WALK_DEPTH = 8192, 30
_BOARDS_A_REPORT = 512


def listed_depth(goal: Goal) -> int:
    """The depth up to which `exact_pools` holds every board. It is 0 beyond 16 cells."""
    if has_table(goal.shape):
        return deepest(goal)
    return _EVERY_DEPTH if len(goal.tiles) <= _EVERY_CELLS else 0


def deepest(goal: Goal) -> int:
    """The greatest depth that is offered."""
    return _plan(goal.standard)[-1][1][-1]


def fresh_boards(goal: Goal, depths: NDArray[Any], seeds: NDArray[np.uint64]) -> Tiles:
    """One board for each depth and seed: the first candidate of that seed that is at that depth."""
    from slide_env.solver import candidates, search

    standard, shape = goal.standard, goal.shape
    depths, streams = np.asarray(depths), np.array(seeds, np.uint64)
    boards = np.empty((len(depths), len(goal.tiles)), np.uint8)
    for depth in set(depths.tolist()):
        rows = np.flatnonzero(depths == depth)
        while len(rows):
            if depth <= (40 if shape == (4, 4) else 30):
                tables = standard.tiles, rules.source_cells(shape), rules.walk_moves(shape)
                boards[rows] = tiles = candidates.walks(*tables, depth, streams, rows)
                found = search.prove(tiles, standard, limit=depth - 1, budget=search.NO_BUDGET)
                rows = rows[found.solved]
            else:
                tables = standard.tiles, standard.distances
                boards[rows] = tiles = candidates.shuffles(*tables, depth, streams, rows)
                found = search.prove(tiles, standard, limit=depth)
                rows = rows[~found.solved | (found.bounds != depth)]
    return goal.from_standard.tiles(boards)


def check_exact_depth(shape: Size, low: int, high: int, goal: Any = None) -> None:
    """Raise `ValueError` unless every depth from `low` to `high` can be served."""
    shape = as_shape(shape)
    most = deepest(as_goal(goal, shape))
    if not (is_whole(low) and is_whole(high) and 1 <= low <= high <= most):
        asked = repr(low) if low == high else f"{low!r} to {high!r}"
        reason = f": no {shape_name(shape)} board is deeper" if has_table(shape) else ""
        raise ValueError(
            f"with exact_depth=True, scramble_depth on {shape_name(shape)} must be "
            f"from 1 to {most}, not {asked}{reason}"
        )


def exact_pools(shape: Size, low: int, high: int, goal: Any = None) -> Pools:
    """Read-only boards as `(M, cells)`, and offsets into them.

    The boards at distance `d` are the rows from `offsets[d - low]` up to `offsets[d - low + 1]`.
    There is at least one, and they do not depend on `low` or `high`.
    """
    check_exact_depth(shape, low, high, goal)
    return _joined(as_goal(goal, as_shape(shape)), int(low), int(high))


@lru_cache(maxsize=2)
def _joined(goal: Goal, low: int, high: int) -> Pools:
    parts, sizes = [], [0]
    for make, depths in _plan(goal.standard):
        if low <= depths[-1] and high >= depths[0]:
            tiles, offsets = _stored(make, goal.standard, depths)
            offsets = offsets[max(low - depths[0], 0) : high - depths[0] + 2]
            parts.append(tiles[offsets[0] : offsets[-1]])
            sizes += np.diff(offsets).tolist()
    tiles, offsets = parts[0] if len(parts) == 1 else np.concatenate(parts), np.cumsum(sizes)
    if goal != goal.standard:
        tiles = goal.from_standard.tiles(tiles)
    tiles.flags.writeable = offsets.flags.writeable = False
    return tiles, offsets


@cache
def _plan(goal: Goal) -> list[tuple[_Maker, range]]:
    """Which kind of pool serves which depths."""
    if has_table(shape := goal.shape):
        return [(_every, range(1, int(all_boards(shape, goal=goal)[1].max()) + 1))]
    if math.prod(shape) > _EVERY_CELLS:
        return [(_walks, range(1, _WALK_DEPTH + 1))]
    sample = _DESCENTS.get((min(shape), max(shape)))
    make, most = (_descents, sample[1]) if sample else (_walks, _WALK_DEPTH)
    return [(_every, range(1, _EVERY_DEPTH + 1)), (make, range(_EVERY_DEPTH + 1, most + 1))]


def _stored(make: _Maker, goal: Goal, depths: range) -> Pools:
    """One kind's pools, from a table that holds the offsets and then the boards."""

    def build() -> Tiles:
        pools = make(goal, depths)
        offsets = np.cumsum([0, *map(len, pools)], dtype=np.int64)
        return np.concatenate([offsets.view(np.uint8), *(pool.ravel() for pool in pools)])

    table = cached_table(f"pools-{goal.key}-{depths[0]}-{depths[-1]}-v1", build)
    offsets, tiles = np.split(table, [8 * (len(depths) + 1)])
    return tiles.reshape(-1, len(goal.tiles)), offsets.view(np.int64)


def _every(goal: Goal, depths: range) -> list[Tiles]:
    wanted = islice(layers(goal), depths.start, depths.stop)
    return [unpack(keys, len(goal.tiles)) for keys in wanted]


def _descents(goal: Goal, depths: range) -> list[Tiles]:
    """The first shortest solution is the first in the order U, D, L, R, whichever search finds it.

    That order favours some directions, so a board's mirror image, if any, joins it in the pool.
    """
    from slide_env.solver import pattern_search, search

    shape = goal.shape
    count, stream = _DESCENTS[min(shape), max(shape)][0], SplitMix64(_SEED)
    tiles = np.array([scrambling.uniform(goal, stream) for _ in range(count)], np.uint8)
    pattern_search.tables(goal)  # now, so that two progress bars never show at once
    found = search.Found.nothing(count, pattern_search.LONGEST)
    with progress_bar(f"Solving {shape_name(shape)} boards for exact_depth (once)") as report:
        for rows in np.arange(count).reshape(-1, _BOARDS_A_REPORT):
            found.take(rows, search.prove(tiles[rows], goal))
            report((rows[-1] + 1) / count)

    pools = []
    for depth in range(found.bounds.max(), depths.start - 1, -1):
        above = np.flatnonzero(found.bounds > depth)
        tiles[above] = moved(
            tiles[above], found.moves[above, found.bounds[above] - depth - 1], shape
        )
        if depth in depths:
            pool = tiles[found.bounds >= depth]
            if goal.mirror:
                pool = np.concatenate([pool, goal.mirror.tiles(pool)])
            pools.append(unpack(np.unique(pack(pool)), pool.shape[1]))
    return pools[::-1]


def _walks(goal: Goal, depths: range) -> list[Tiles]:
    from slide_env.solver import search

    shape, stream = goal.shape, SplitMix64(_SEED)
    walks = (scrambling.walk(goal, _WALK_DEPTH, stream)[1] for _ in range(_WALKS))
    moves = np.array([walk[:_WALK_DEPTH] for walk in walks])  # one that ends on the goal is longer
    tiles = np.tile(goal.tiles, (_WALKS, 1))
    pools = []
    with progress_bar(f"Solving {shape_name(shape)} boards for exact_depth (once)") as report:
        for depth in range(1, depths.stop):
            tiles = moved(tiles, moves[:, depth - 1], shape)
            # A walk that has had a shorter way home always will, so it is dropped for good.
            shorter = search.prove(tiles, goal, limit=max(depth - 2, 0), budget=search.NO_BUDGET)
            tiles, moves = tiles[~shorter.solved], moves[~shorter.solved]
            if depth in depths:
                rows = b"".join(sorted(set(map(bytes, tiles))))
                pools.append(np.frombuffer(rows, np.uint8).reshape(-1, tiles.shape[1]))
            report(depth / depths[-1])
    return pools
