"""The compiled loops of both searches. They check nothing, and the caller makes room first.

A board is known by its Zobrist key. Two of a million boards share one about once in 4e7 searches.
"""

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.jit import inline, kernel
from slide_env.goals import Goal
from slide_env.rules import Tiles

Array: TypeAlias = NDArray[Any]
CLOSED = -1


class Rules(NamedTuple):
    sources: Array
    words: Array
    """`[tile, cell]`. A key is the XOR of its tiles' words, and the goal's is `GOAL_KEY`."""


GOAL_KEY = 0


@lru_cache(maxsize=16)
def rules_of(goal: Goal) -> Rules:
    cells = len(goal.tiles)
    words = np.random.default_rng(0).integers(-(1 << 63), 1 << 63, (cells, cells))
    words[0] = words[goal.tiles, np.arange(cells)] = GOAL_KEY
    return Rules(rules.source_cells(goal.shape).copy(), words)


def keys_of(tiles: Tiles, goal: Goal) -> Array:
    words = rules_of(goal).words[tiles, np.arange(tiles.shape[1])]
    return np.asarray(np.bitwise_xor.reduce(words, axis=1))


def with_room(table: Array, entries: int) -> Array:
    """A hash table, as rows of `(key, value)`, that `entries` leave at least half empty."""
    if 2 * entries <= len(table):
        return table
    larger = np.zeros((1 << (3 * entries).bit_length(), 2), np.int64)
    insert(larger, table)
    return larger


@inline
def _slot(table: Array, key: int) -> int:
    """Where `key` is, or would go. 0 marks an empty row, and the goal is never stored."""
    slot = key & (len(table) - 1)
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inline
def _blank(tiles: Array, row: int) -> int:
    cell = 0
    while tiles[row, cell] != 0:
        cell += 1
    return cell


@inline
def _copy_moved(tiles: Array, row: int, blank: int, source: int, to: Array, place: int) -> None:
    for cell in range(tiles.shape[1]):
        to[place, cell] = tiles[row, cell]
    to[place, blank], to[place, source] = tiles[row, source], 0


@kernel
def insert(table: Array, rows: Array) -> None:
    for row in range(len(rows)):
        if rows[row, 0] != 0:
            slot = _slot(table, rows[row, 0])
            table[slot, 0], table[slot, 1] = rows[row, 0], rows[row, 1]


@kernel
def expand_beam(
    rules: Rules,
    tiles: Array,
    keys: Array,
    owners: Array,
    salts: Array,
    table: Array,
    depth: int,
    endings: Array,
    children: Array,
    facts: Array,
) -> int:
    """Fill `children`, and `facts[(key, link, slot), child]`, with the boards that are new.

    A link is `parent * 4 + move`, and `endings` gets the one that solves an owner's board. The
    table holds `key ^ salts[owner]`, with `CLOSED` or the last depth at which it was made.
    """
    count = 0
    for row in range(len(tiles)):
        blank = _blank(tiles, row)
        for move in range(4):
            source = rules.sources[blank, move]
            if source < 0:
                continue
            tile = tiles[row, source]
            key = keys[row] ^ rules.words[tile, source] ^ rules.words[tile, blank]
            if key == GOAL_KEY:
                endings[owners[row]] = row * 4 + move
                continue
            slot = _slot(table, key ^ salts[owners[row]])
            if table[slot, 1] == CLOSED or table[slot, 1] == depth:
                continue
            table[slot, 0], table[slot, 1] = key ^ salts[owners[row]], depth
            _copy_moved(tiles, row, blank, source, children, count)
            facts[0, count], facts[1, count], facts[2, count] = key, row * 4 + move, slot
            count += 1
    return count


class Tree(NamedTuple):
    """A*'s nodes. `links` hold `parent * 4 + move`, and `estimates` are already weighted."""

    tiles: Array
    keys: Array
    costs: Array
    links: Array
    estimates: Array


NODES, QUEUED, BEST_COST, BEST_LINK = range(4)


@inline
def _precedes(heap: Array, one: int, other: int) -> Any:
    """Rows are `(priority, cost, node)`. Of equal priorities, the deeper is nearer the goal."""
    is_tie = heap[one, 0] == heap[other, 0]
    return (heap[one, 0] < heap[other, 0]) | (is_tie & (heap[one, 1] > heap[other, 1]))


@inline
def _swap(heap: Array, one: int, other: int) -> None:
    for column in range(3):
        heap[one, column], heap[other, column] = heap[other, column], heap[one, column]


@kernel
def _push(heap: Array, state: Array, tree: Tree, node: int) -> None:
    place, cost = state[QUEUED], tree.costs[node]
    heap[place, 0], heap[place, 1], heap[place, 2] = cost + tree.estimates[node], cost, node
    state[QUEUED] += 1
    while place > 0:
        above = (place - 1) // 2
        if not _precedes(heap, place, above):
            break
        _swap(heap, place, above)
        place = above


@kernel
def _drop_first(heap: Array, state: Array) -> None:
    state[QUEUED] -= 1
    count, place = state[QUEUED], 0
    _swap(heap, 0, count)
    while 2 * place + 1 < count:
        below = 2 * place + 1
        if below + 1 < count:
            below += _precedes(heap, below + 1, below)
        if not _precedes(heap, below, place):
            break
        _swap(heap, place, below)
        place = below


@kernel
def expand_tree(
    rules: Rules, tree: Tree, table: Array, heap: Array, state: Array, unqueued: int, batch: int
) -> bool:
    """Queue the nodes from `unqueued` on, then expand up to `batch` of the most promising.

    False once no queued node could lead to a shorter solution than the best that is known.
    """
    first_new, expanded = state[NODES], 0
    for node in range(unqueued, first_new):
        _push(heap, state, tree, node)
    while expanded < batch and state[QUEUED] and heap[0, 0] < state[BEST_COST]:
        cost, node = int(heap[0, 1]) + 1, int(heap[0, 2])
        _drop_first(heap, state)
        if cost - 1 != tree.costs[node]:  # a shorter way to it has been found since
            continue
        expanded, blank = expanded + 1, _blank(tree.tiles, node)
        for move in range(4):
            source = rules.sources[blank, move]
            if source < 0:
                continue
            tile = tree.tiles[node, source]
            key = tree.keys[node] ^ rules.words[tile, source] ^ rules.words[tile, blank]
            if key == GOAL_KEY:
                if cost < state[BEST_COST]:
                    state[BEST_COST], state[BEST_LINK] = cost, node * 4 + move
                continue
            slot = _slot(table, key)
            is_new = table[slot, 0] == 0
            child = state[NODES] if is_new else table[slot, 1]
            if is_new:
                table[slot, 0], table[slot, 1] = key, child
                state[NODES] += 1
                _copy_moved(tree.tiles, node, blank, source, tree.tiles, child)
                tree.keys[child] = key
            elif tree.costs[child] <= cost:
                continue
            tree.costs[child], tree.links[child] = cost, node * 4 + move
            if child < first_new:  # a new one waits for its estimate
                _push(heap, state, tree, child)
    return expanded > 0
