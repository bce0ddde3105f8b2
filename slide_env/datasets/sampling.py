"""Sets of distinct boards, drawn evenly or at given distances from the goal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import refuse, require_memory, whole_number, whole_pair
from slide_env._utils.progress import progress_bar
from slide_env.arrays import successors
from slide_env.board import Board
from slide_env.datasets.held_out import excluded_keys, is_kept, keys_of, tiles_of
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64, as_stream
from slide_env.rules import Size, Tiles, as_shape, shape_name
from slide_env.solver import all_boards, exact, has_table

MAX_COUNT = 10_000_000
_MAX_FRESH = 100_000  # at one distance. Some distances have only a few times as many boards.
_MAX_MISSES = 1_000  # so many draws in a row with no new board mean that next to none are left
_BATCH = 512


def sample_boards(
    size: Size,
    count: int,
    distance: int | tuple[int, int] | None = None,
    exclude: Any = (),
    seed: int | None = None,
    goal: Any = None,
) -> list[Board]:
    """Draw distinct boards in random order. Each is solvable and not yet solved.

    Args:
        size: A side or `(rows, cols)`.
        count: How many, up to 10,000,000. A distance whose boards are not all listed gives up to
            100,000. Asking for more boards than there are raises `ValueError`.
        distance: Their true distance, or `(low, high)` to spread them evenly over that range. A
            distance with fewer boards than its share gives all that it has. By default the boards
            are drawn evenly from all boards.
        exclude: Boards to leave out, with their mirror images: one, many, an array or a file.
        seed: The same seed and arguments give the same boards.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
    """
    goal = as_goal(goal, as_shape(size))
    tiles, _ = sample_tiles(goal, count, distance, excluded_keys(exclude, goal), seed)
    return [Board._unchecked(tuple(key), goal.shape) for key in keys_of(tiles)]


def sample_tiles(
    goal: Goal,
    count: int,
    distance: Any,
    excluded: set[bytes],
    seed: int | None,
    at_most: bool = False,
) -> tuple[Tiles, NDArray[np.int64] | None]:
    """`sample_boards` as `(count, cells)`, with the distances if drawing them told those.

    With `at_most`, too few boards are no error: the result holds all that there are.
    """
    count = whole_number("count", count, 1, MAX_COUNT)
    require_memory("count", count, 250 + 12 * len(goal.tiles))
    stream, excluded = own_stream(seed), excluded | {goal.tiles.tobytes()}
    if distance is not None:
        return _by_distance(goal, count, _as_depths(distance, goal), excluded, stream, at_most)
    if not has_table(goal.shape):
        return _distinct(partial(_uniform, goal, stream), count, excluded), None
    tiles, lengths = all_boards(goal.shape, goal=goal)
    rows = np.flatnonzero(is_kept(tiles, excluded))
    if count > len(rows) and not at_most:
        what = f"unsolved {shape_name(goal.shape)} boards"
        raise _too_many(count, len(tiles) - 1, what, len(rows))
    rows = rows[_shuffled(len(rows), stream)[:count]]
    return tiles[rows], lengths[rows]


def own_stream(seed: int | None) -> SplitMix64:
    """Not the env's stream under that seed, which would put its starts into a held-out set."""
    return SplitMix64(as_stream(seed, "seed").next())


def _as_depths(distance: Any, goal: Goal) -> range:
    span, deepest = whole_pair(distance), exact.deepest(goal)
    if span is None or not 1 <= span[0] <= span[1] <= deepest:
        allowed = f"from 1 to {deepest} on {shape_name(goal.shape)}, or a rising pair of those"
        raise refuse("distance", allowed, distance)
    return range(span[0], span[1] + 1)


def _by_distance(
    goal: Goal, count: int, depths: range, excluded: set[bytes], stream: SplitMix64, at_most: bool
) -> tuple[Tiles, NDArray[np.int64]]:
    """A distance with few boards is listed and shuffled. The others get fresh boards."""
    listed = _listed(goal, depths, enough=2 * min(count + len(excluded), _MAX_FRESH))
    pools = {depth: tiles[is_kept(tiles, excluded)] for depth, tiles in listed.items()}
    sizes = [len(pools[depth]) if depth in pools else _MAX_FRESH for depth in depths]
    if count > sum(sizes) and not at_most:
        if len(pools) < len(depths):
            limit = f"at most {sum(sizes):,}, as one deep distance gives up to {_MAX_FRESH:,}"
            raise refuse("count", limit, count)
        where = f"{depths[0]} to {depths[-1]}" if len(depths) > 1 else depths[0]
        what = f"{shape_name(goal.shape)} boards at distance {where}"
        raise _too_many(count, sum(map(len, listed.values())), what, sum(sizes))

    shares = _even_shares(min(count, sum(sizes)), sizes, stream)
    parts = [np.empty((0, len(goal.tiles)), np.uint8)]
    for depth, share in zip(depths, shares.tolist(), strict=True):
        if share and depth in pools:
            parts.append(pools[depth][_shuffled(len(pools[depth]), stream)[:share]])
        elif share:
            parts.append(_distinct(partial(_fresh, goal, depth, stream), share, excluded))
    order = _shuffled(shares.sum(), stream)
    return np.concatenate(parts)[order], np.repeat(depths, shares)[order]


def _listed(goal: Goal, depths: range, enough: int) -> dict[int, Tiles]:
    """Every board at each of the depths that the solver lists, or that have few boards."""
    tiles, offsets = exact.exact_pools(goal, depths[0], depths[-1])
    listed = dict(zip(depths, np.split(tiles, offsets[1:])[:-1], strict=False))
    depth, layer, before = 0, goal.tiles[None], set[bytes]()
    while len(listed) < len(depths) and len(layer) < enough:
        boards, valid = successors(layer, goal.shape)
        farther = sorted(set(keys_of(boards[valid])) - before)
        depth, layer, before = depth + 1, tiles_of(farther), set(keys_of(layer))
        if depth in depths:
            listed.setdefault(depth, layer)
    return listed


def _even_shares(count: int, sizes: list[int], stream: SplitMix64) -> NDArray[np.int64]:
    """Deal `count` round the distances that have boards left. Lots decide a last, partial round."""
    shares = np.zeros(len(sizes), np.int64)
    while left := count - int(shares.sum()):
        room = sizes - shares
        unfilled = np.flatnonzero(room)
        chosen = unfilled[_shuffled(len(unfilled), stream)[:left]]
        shares[chosen] += np.minimum(room[chosen], left // len(chosen))
    return shares


def _distinct(draw: Callable[[int], Tiles], count: int, excluded: set[bytes]) -> Tiles:
    """Call `draw` for more boards until `count` distinct ones that are not excluded have come."""
    found: dict[bytes, None] = {}
    misses = 0
    with progress_bar("Drawing boards") as report:
        while left := count - len(found):
            keys = keys_of(draw(min(left, _BATCH)))
            found.update((key, None) for key in keys if key not in excluded)
            misses = misses + len(keys) if count - len(found) == left else 0
            if misses >= _MAX_MISSES:
                raise ValueError("count is too many: exclude leaves too few boards at a distance")
            report(len(found) / count)
    return tiles_of(list(found))


def _fresh(goal: Goal, depth: int, stream: SplitMix64, count: int) -> Tiles:
    return exact.fresh_boards(goal, np.full(count, depth), stream.many(count))


def _uniform(goal: Goal, stream: SplitMix64, count: int) -> Tiles:
    """Shuffled boards. Swapping tiles 1 and 2 makes an unsolvable one solvable."""
    tiles = _shuffled((count, len(goal.tiles)), stream).astype(np.uint8)
    swap = ~goal.solvable(tiles)[:, None] & ((tiles == 1) | (tiles == 2))
    tiles[swap] = 3 - tiles[swap]
    return tiles


def _shuffled(shape: int | tuple[int, int], stream: SplitMix64) -> NDArray[np.intp]:
    """A random order along the last axis. NumPy's own shuffles may change between versions."""
    return stream.many_below(1 << 32, int(np.prod(shape))).reshape(shape).argsort(kind="stable")


def _too_many(count: int, total: int, what: str, left: int) -> ValueError:
    rest = f", and exclude leaves {left:,}" if left < total else ""
    return ValueError(f"count={count:,} is too many: there are {total:,} {what}{rest}")
