"""Beam search by the `local` network, compiled from start to end."""

from functools import cache
from typing import NamedTuple

import numpy as np

from slide_env._utils.jit import inline, kernel
from slide_env._utils.threads import Flag
from slide_env.goals import Goal
from slide_env.rules import NO_MOVE, Tiles
from slide_env.solver.local.estimate import (
    DETOUR,
    Array,
    Weights,
    change,
    fill,
    is_detour,
    node_size,
    prepare,
    slide,
    tile_at,
)
from slide_env.solver.local.layout import Layout, layout_of

# A beam that stops making progress is stuck in a dip of the estimate. So after `_CALM` steps, each
# further step adds a tenth to the estimate's weight, until climbing out is worth its detours.
_CALM, _PATIENCE = 5, 400
_WEIGHT = 17  # twentieths. The estimate is of the walks in training, and a beam does better
_INDEX_BITS = 28
_BLANK, _LAST, _MANHATTAN, _DETOURS, _ESTIMATE, _KEY, _PARENT = range(7)


class Found(NamedTuple):
    """The moves to the goal, or else to the most promising board that the search met."""

    moves: list[int]
    solved: bool
    nodes: int


def search(weights: Weights, goal: Goal, tiles: Tiles, width: int, limit: int, stop: Flag) -> Found:
    """Search from a solvable board, for at most `limit` moves."""
    own, keys = np.array(tiles, np.uint8), _keys(len(tiles))
    moves, solved, nodes = _search(layout_of(goal), weights, keys, own, width, limit, stop)
    return Found(moves.tolist(), solved, nodes)


def bytes_a_board(goal: Goal, limit: int) -> int:
    """The most memory that `search` takes for each board of its width."""
    return 10 * len(goal.tiles) + 4 * limit + 1200


@cache
def _keys(cells: int) -> Array:
    """Zobrist keys by `[tile, cell]`. NumPy keeps a bit generator's raw stream the same."""
    return np.random.PCG64(0).random_raw((cells, cells)).view(np.int64)


@inline
def _expand(
    layout: Layout, weights: Weights, keys: Array, seen: Array, sums: Array,
    node: Array, facts: Array, parent: int, children: Array, count: int,
) -> int:  # fmt: skip
    """Add the facts of a node's new children to `children[:count]`, and return the new count."""
    blank = facts[_BLANK]
    prepare(layout, weights, node, blank, sums)
    for move in range(4):
        source = layout.sources[blank, move]
        if source < 0 or move ^ 1 == facts[_LAST]:
            continue
        tile = tile_at(layout, node, source)
        key = facts[_KEY] ^ keys[tile, source] ^ keys[tile, blank]
        slot = np.uint64(key & (len(seen) - 1))
        if seen[slot] == key:
            continue
        seen[slot], child, detour = key, children[count], is_detour(layout, node, blank, source)
        child[_BLANK], child[_LAST], child[_KEY], child[_PARENT] = source, move, key, parent
        child[_MANHATTAN] = facts[_MANHATTAN] + 2 * detour - 1
        child[_DETOURS] = facts[_DETOURS] + detour
        child[_ESTIMATE] = facts[_ESTIMATE] + change(layout, weights, node, blank, move, sums)
        count += 1
    return count


@inline
def _select(values: Array, count: int, rank: int) -> int:
    """Quickselect among `values[:count]`, which all differ. NumPy's is slow to compile."""
    low, high = 0, count
    while True:
        middle = (low + high) // 2
        pivot, split = values[middle], low
        values[middle] = values[high - 1]
        for at in range(low, high - 1):
            value = values[at]
            values[at], values[split] = values[split], value
            split += value < pivot
        if split == rank:
            return int(pivot)
        values[high - 1] = values[split]
        low, high = (split + 1, high) if split < rank else (low, split)


@kernel
def _search(
    layout: Layout, weights: Weights, keys: Array, tiles: Array, width: int, limit: int, stop: Flag
) -> tuple[Array, bool, int]:
    """All the boards at one depth are ranked by their detours so far, plus those estimated."""
    nodes = np.empty((2, width, node_size(layout)), np.uint8)
    facts = np.zeros((2, width, _PARENT + 1), np.int64)
    children = np.empty((3 * width + 1, _PARENT + 1), np.int64)
    ranks, spare = np.empty(len(children), np.int64), np.empty(len(children), np.int64)
    links = np.empty((limit + 1, width), np.uint32)  # [depth, board]: parent * 4 + move
    sums, slots = np.empty((9, weights.table.shape[1]), np.int16), 1024
    while slots < 32 * width:
        slots *= 2
    seen = np.zeros(slots, np.int64)  # a new key replaces an old one, so it forgets the far past

    root = facts[0, 0]
    root[_BLANK], root[_MANHATTAN] = fill(layout, nodes[0, 0], tiles)
    root[_LAST], live, depth, evaluated = NO_MOVE, 1, 0, 0
    best, best_depth, best_board, solved = root[_MANHATTAN] * DETOUR, 0, 0, root[_MANHATTAN] == 0
    while live and depth < min(limit, best_depth + _PATIENCE) and not (solved or stop[0]):
        old, new, count = depth % 2, 1 - depth % 2, 0
        for board in range(live):
            node, own = nodes[old, board], facts[old, board]
            count = _expand(layout, weights, keys, seen, sums, node, own, board, children, count)
        weight = _WEIGHT + 2 * max(0, depth - best_depth - _CALM)
        for child in range(count):
            score = 20 * DETOUR * children[child, _DETOURS] + weight * children[child, _ESTIMATE]
            score = score >> 10 if children[child, _MANHATTAN] else -1 << 34
            ranks[child] = spare[child] = score << _INDEX_BITS | child
        worst = _select(spare, count, width - 1) if count > width else 1 << 62

        depth, live, evaluated = depth + 1, 0, evaluated + count
        for child in range(count):
            if ranks[child] > worst:
                continue
            node, own, parent = nodes[new, live], facts[new, live], children[child, _PARENT]
            for fact in range(len(own)):
                own[fact] = children[child, fact]
            original = nodes[old, parent]
            for entry in range(len(node)):
                node[entry] = original[entry]
            slide(layout, node, facts[old, parent, _BLANK], own[_BLANK])
            links[depth, live] = 4 * parent + own[_LAST]
            solved, to_go = own[_MANHATTAN] == 0, own[_MANHATTAN] * DETOUR + 2 * own[_ESTIMATE]
            if solved or to_go < best:
                best, best_depth, best_board = to_go, depth, live
            if solved:
                break
            live += 1

    moves = np.empty(best_depth, np.uint8)
    for depth in range(best_depth, 0, -1):
        best_board, moves[depth - 1] = links[depth, best_board] // 4, links[depth, best_board] % 4
    return moves, solved, evaluated
