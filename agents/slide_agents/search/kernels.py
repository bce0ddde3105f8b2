"""The compiled loops of both searches. They check nothing.

A board is known by its Zobrist key: the XOR of a random word for each tile in its cell. The goal's
key is 0. Two of a million boards share a key about once in 4e7 searches. A hash table has a key at
the start of each row, or 0 if the row is empty, and is kept at most half full. A link says
where a board came from, as `parent * 4 + move`.
"""

import heapq
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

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
    rules: Rules, tiles: Array, keys: Array, visited: Array
) -> tuple[Array, Array, Array]:
    """Add the beam to `visited`, and give the tiles, keys and links of its new children."""
    for key in keys:
        visited[_slot(visited, key), 0] = key
    children, count = np.empty((4 * len(tiles), tiles.shape[1]), np.uint8), 0
    new_keys, links = np.empty(len(children), np.int64), np.empty(len(children), np.int64)
    made = np.zeros((8 << int(np.log2(len(tiles)) + 1), 1), np.int64)
    for row in range(len(tiles)):
        blank = _blank(tiles, row)
        for move in range(4):
            source = rules.sources[blank, move]
            if source < 0:
                continue
            tile = tiles[row, source]
            key = keys[row] ^ rules.words[tile, source] ^ rules.words[tile, blank]
            slot = _slot(made, key)
            if made[slot, 0] == 0 and visited[_slot(visited, key), 0] == 0:
                made[slot, 0], new_keys[count], links[count] = key, key, row * 4 + move
                _copy_moved(tiles, row, blank, source, children, count)
                count += 1
    return children[:count], new_keys[:count], links[:count]


@kernel
def best_first(
    rules: Rules, start: Array, start_key: int, max_nodes: int, batch: int, path: Array
) -> Iterator[tuple[Array, Array]]:
    """A*. It expands `batch` nodes, then yields the new boards and an array for their estimates.

    If the caller leaves those as NaN, it gives up. Run it to its end, since numba frees a
    generator's memory only then. `path` gets the solution's length, then its moves backwards.
    """
    room = 1 + max_nodes + 4 * batch  # only the part that gets used takes real memory
    tiles, estimates = np.empty((room, len(start)), np.uint8), np.empty(room)
    keys, costs = np.empty(room, np.int64), np.empty(room, np.int64)
    links = np.empty(room, np.int64)
    for cell, tile in enumerate(start):
        tiles[0, cell] = tile
    keys[0], costs[0], count = start_key, 0, 1
    table = np.array([[start_key, 0]])  # its rows are (key, node)
    queue = [(0.0, 0, 0)]  # (priority, -cost, node): in a tie, the deeper is nearer the goal
    best_cost, best_link = np.inf, -1

    while queue and queue[0][0] < best_cost:
        while 2 * (count + 4 * batch) > len(table):
            table = resized(table, 4 * len(table))
        first_new, expanded = count, 0
        while expanded < batch and queue and queue[0][0] < best_cost:
            _, negative_cost, node = heapq.heappop(queue)
            if -negative_cost != costs[node]:  # a shorter way to it has been found since
                continue
            expanded += 1
            blank, cost = _blank(tiles, node), costs[node] + 1
            for move in range(4):
                source, link = rules.sources[blank, move], node * 4 + move
                if source < 0:
                    continue
                tile = tiles[node, source]
                key = keys[node] ^ rules.words[tile, source] ^ rules.words[tile, blank]
                if key == 0:
                    if cost < best_cost:
                        best_cost, best_link = cost, link
                    continue
                slot = _slot(table, key)
                child = table[slot, 1]
                if table[slot, 0] == 0:
                    child, count = count, count + 1
                    table[slot, 0], table[slot, 1] = key, child
                    _copy_moved(tiles, node, blank, source, tiles, child)
                    keys[child], estimates[child] = key, np.nan
                elif costs[child] <= cost:
                    continue
                costs[child], links[child] = cost, link
                if child < first_new:  # a new one waits for its estimate
                    heapq.heappush(queue, (cost + estimates[child], -cost, child))
        if count > first_new:
            yield tiles[first_new:count], estimates[first_new:count]
        for node in range(first_new, count):
            if np.isnan(estimates[node]):
                return
            heapq.heappush(queue, (costs[node] + estimates[node], -costs[node], node))

    while best_link >= 0:
        path[0] += 1
        node, path[path[0]] = divmod(best_link, 4)
        best_link = links[node] if node else -1
