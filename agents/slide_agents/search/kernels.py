"""The compiled loops of both searches. They check nothing, and the caller makes room first.

A board is known by its Zobrist key: the XOR of a random word for each tile in its cell. The goal's
key is 0. Two of a million boards share a key about once in 4e7 searches. A hash table has a key at
the start of each row, or 0 if the row is empty, and is kept at most half full.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from slide_agents.search.greedy import Array
from slide_env import rules
from slide_env._utils.jit import inline, kernel
from slide_env.goals import Goal
from slide_env.rules import Tiles


class Rules(NamedTuple):
    sources: Array  # [blank, move]: the cell whose tile slides, or -1
    words: Array  # [tile, cell]


@lru_cache(maxsize=16)
def rules_of(goal: Goal) -> Rules:
    cells = len(goal.tiles)
    words = np.random.default_rng(0).integers(-(1 << 63), 1 << 63, (cells, cells))
    words[0] = words[goal.tiles, np.arange(cells)] = 0
    return Rules(rules.source_cells(goal.shape).copy(), words)


def keys_of(tiles: Tiles, goal: Goal) -> Array:
    words = rules_of(goal).words[tiles, np.arange(tiles.shape[1])]
    return np.asarray(np.bitwise_xor.reduce(words, axis=1))


def slots_for(entries: int) -> int:
    return 1 << (3 * entries).bit_length()


@kernel
def resized(table: Array, slots: int) -> Array:
    larger = np.zeros((slots, table.shape[1]), np.int64)
    for row in range(len(table)):
        if table[row, 0] != 0:
            slot = _slot(larger, table[row, 0])
            for column in range(table.shape[1]):
                larger[slot, column] = table[row, column]
    return larger


@inline
def _slot(table: Array, key: int) -> int:
    """The row that holds `key`, or the empty row where it would go."""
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
def expand_beam(
    rules: Rules, tiles: Array, keys: Array, owners: Array, salts: Array, visited: Array
) -> tuple[Array, Array, Array, Array]:
    """Add the beam to `visited`, and give the tiles, keys and links of its new children.

    A link is `parent * 4 + move`. A fourth array has each owner's link to the goal, or -1.
    """
    for key in keys:
        visited[_slot(visited, key), 0] = key
    children, count = np.empty((4 * len(tiles), tiles.shape[1]), np.uint8), 0
    new_keys, links = np.empty(len(children), np.int64), np.empty(len(children), np.int64)
    made = np.zeros((8 << int(np.log2(len(tiles)) + 1), 1), np.int64)
    endings = np.full(len(salts), -1)
    for row in range(len(tiles)):
        blank = _blank(tiles, row)
        for move in range(4):
            source = rules.sources[blank, move]
            if source < 0:
                continue
            tile = tiles[row, source]
            key = keys[row] ^ rules.words[tile, source] ^ rules.words[tile, blank]
            slot = _slot(made, key)
            if key == salts[owners[row]]:
                endings[owners[row]] = row * 4 + move
            elif made[slot, 0] == 0 and visited[_slot(visited, key), 0] == 0:
                made[slot, 0], new_keys[count], links[count] = key, key, row * 4 + move
                _copy_moved(tiles, row, blank, source, children, count)
                count += 1
    return children[:count], new_keys[:count], links[:count], endings


class Tree(NamedTuple):
    """A*'s nodes. `links` hold `parent * 4 + move`, and `estimates` are already weighted."""

    tiles: Array
    keys: Array
    costs: Array
    links: Array
    estimates: Array


NODES, QUEUED, BEST_COST, BEST_LINK = range(4)  # the entries of A*'s `state`


@inline
def _precedes(heap: Array, one: int, other: int) -> Any:
    """Rows are `(priority, cost, node)`. Of equal priorities, the deeper is nearer the goal.

    We keep our own heap, since `heapq` on a typed list makes the search three times slower.
    """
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
            if key == 0:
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
