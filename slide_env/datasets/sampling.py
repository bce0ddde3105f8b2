"""Sets of distinct boards, drawn evenly or at given distances from the goal."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import refuse, whole_number, whole_pair
from slide_env._utils.limits import require_memory
from slide_env._utils.progress import progress_bar
from slide_env.board import Board
from slide_env.datasets.held_out import excluded_keys, keys_of, without
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64, as_stream
from slide_env.rules import Size, Tiles, as_shape, shape_name
from slide_env.solver import all_boards, exact, has_table

MAX_COUNT = 10_000_000
_TILES_A_BATCH = 1 << 20


def sample_boards(
    size: Size,
    count: int,
    distance: int | tuple[int, int] | None = None,
    exclude: Any = (),
    seed: int | None = None,
    goal: Any = None,
) -> list[Board]:
    """`count` distinct boards, each solvable and unsolved, in random order.

    Raises `ValueError` if there are too few to draw from.

    Args:
        size: A side or `(rows, cols)`.
        count: How many, up to 10,000,000.
        distance: Their true distance, or `(low, high)` to spread them evenly over that range. A
            distance with fewer boards than its share gives all that it has. By default they are
            drawn evenly from all boards.
        exclude: Boards to leave out: one, many, an array or a file.
        seed: The same seed and arguments give the same boards.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
    """
    aim = as_goal(goal, as_shape(size))
    tiles, _ = sample_tiles(aim, count, distance, excluded_keys(exclude, aim), seed)
    boards: list[Board] = []
    with progress_bar("Listing the boards") as report:
        for batch in np.array_split(tiles, tiles.size // _TILES_A_BATCH + 1):
            boards += (Board._unchecked(row, aim.shape) for row in batch.tolist())
            report(len(boards) / len(tiles))
    return boards


def sample_tiles(
    goal: Goal, count: int, distance: Any, excluded: set[bytes], seed: int | None
) -> tuple[Tiles, NDArray[np.int64] | None]:
    """`sample_boards` as `(count, cells)`, with the distances where drawing them told those."""
    count = whole_number("count", count, 1, MAX_COUNT)
    require_memory("count", count, 250 + 12 * len(goal.tiles))
    span = None if distance is None else _as_span(distance, goal)
    stream = own_stream(seed)
    if span:
        return _by_distance(goal, count, span, excluded, stream)
    excluded = excluded | {goal.tiles.tobytes()}
    if not has_table(goal.shape):
        return _uniform(goal, count, excluded, stream), None
    tiles, lengths = all_boards(goal.shape, goal=goal)
    rows = without(tiles, excluded)
    if count > len(rows):
        raise _too_few(
            count, len(rows), len(tiles) - 1, f"unsolved {shape_name(goal.shape)} boards"
        )
    rows = rows[_shuffled(len(rows), stream)[:count]]
    return tiles[rows], lengths[rows]


def own_stream(seed: int | None) -> SplitMix64:
    """Not the env's stream under that seed, which would put its starts into a held-out set."""
    given = seed is None or isinstance(seed, np.random.Generator)
    return SplitMix64(as_stream(seed if given else whole_number("seed", seed, 0)).next())


def _as_span(distance: Any, goal: Goal) -> tuple[int, int]:
    span, name = whole_pair(distance), shape_name(goal.shape)
    deepest = exact._plan(goal.standard)[-1][1][-1]
    if span and 1 <= span[0] <= span[1] <= deepest:
        return span
    error = refuse(
        "distance", f"from 1 to {deepest} on {name}, or a rising pair of those", distance
    )
    if span and span[1] > deepest:
        cause = "no board is farther" if has_table(goal.shape) else "no farther boards are listed"
        raise ValueError(f"{error}: {cause}")
    raise error


def _by_distance(
    goal: Goal, count: int, span: tuple[int, int], excluded: set[bytes], stream: SplitMix64
) -> tuple[Tiles, NDArray[np.int64]]:
    low, high = span
    tiles, offsets = exact.exact_pools(goal.shape, low, high, goal)
    rows = without(tiles, excluded)
    pools = [rows[start:end] for start, end in pairwise(rows.searchsorted(offsets))]
    if count > len(rows):
        where = f"{low}" if low == high else f"{low} to {high}"
        what = f"{shape_name(goal.shape)} boards at distance {where}"
        kinds = exact._plan(goal.standard)
        if any(make is not exact._every and high >= depths[0] for make, depths in kinds):
            what += " in the solver's pools, which hold only a sample at that depth"
        raise _too_few(count, len(rows), len(tiles), what)
    shares = _even_shares(count, [len(pool) for pool in pools], stream)
    picks = [p[_shuffled(len(p), stream)[:n]] for p, n in zip(pools, shares, strict=True) if n]
    order = _shuffled(count, stream)
    return tiles[np.concatenate(picks)[order]], np.repeat(np.arange(low, high + 1), shares)[order]


def _even_shares(count: int, sizes: list[int], stream: SplitMix64) -> NDArray[np.int64]:
    """Deal `count` round the pools that are not used up. Lots decide a last, partial round."""
    shares = np.zeros(len(sizes), np.int64)
    while left := count - int(shares.sum()):
        room = sizes - shares
        open_ = np.flatnonzero(room)
        chosen = open_[_shuffled(len(open_), stream)[:left]]
        shares[chosen] += np.minimum(room[chosen], left // len(chosen))
    return shares


def _uniform(goal: Goal, count: int, excluded: set[bytes], stream: SplitMix64) -> Tiles:
    """The smallest size with no table has 24 times `MAX_COUNT` boards, so few draws are lost."""
    cells, found = len(goal.tiles), dict[bytes, None]()
    with progress_bar("Drawing boards") as report:
        while left := count - len(found):
            tiles = _shuffled(cells, stream, min(left, _TILES_A_BATCH // cells)).astype(np.uint8)
            swap = ~goal.solvable(tiles)[:, None] & ((tiles == 1) | (tiles == 2))
            tiles[swap] = 3 - tiles[swap]
            found.update((key, None) for key in keys_of(tiles) if key not in excluded)
            report(len(found) / count)
    return np.frombuffer(b"".join(found), np.uint8).reshape(count, cells)


def _shuffled(count: int, stream: SplitMix64, *rows: int) -> NDArray[np.intp]:
    """`range(count)` in a random order, or `rows` such orders. NumPy may change its own."""
    draws = np.array(stream.many_below(1 << 32, int(np.prod([*rows, count]))), np.uint32)
    return draws.reshape(*rows, count).argsort(kind="stable")


def _too_few(count: int, left: int, total: int, what: str) -> ValueError:
    rest = f", and exclude leaves {left:,}" if left < total else ""
    return ValueError(f"count={count:,} is too many: there are {total:,} {what}{rest}")
