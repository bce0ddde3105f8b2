"""Additive pattern databases that know where the blank is, at one bit an entry.

The tiles are split into two patterns. A pattern's distance counts the moves of its own tiles alone,
so the two distances add up to a lower bound. A pattern's state has two parts:

    . 3 . .     the *place*: which cells its tiles fill, and which pocket of the
    1 . 2 .     other cells holds the blank;
    . . . .     the *order*: the rank of its tiles as they are read, here 3, 1, 2.

A move across keeps the order, and a move up or down shifts one tile along it. So a breadth-first
search can hold all the orders of a place as one row of bits, and move whole rows at a time.

A move of a pattern's tile changes its distance by exactly one, so the bit worth 2 in the distance
is enough to say which way it went. That bit is all that is stored.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import free_memory
from slide_env._utils.jit import kernel
from slide_env._utils.progress import progress_bar
from slide_env._utils.threads import Clock, Flag, spread
from slide_env.goals import Goal
from slide_env.rules import Shape, shape_name
from slide_env.solver.cache import cached_table

# The tiles of the first pattern under the default goal; the rest make the second. Neither may have
# more than _MAX_TILES. A change here needs a new `table_name`.
_FIRST_PATTERN = {
    (4, 4): (1, 2, 3, 4, 5, 6, 7, 8),
    (3, 4): (2, 3, 4, 6, 7, 8, 10, 11),
    (4, 3): (4, 5, 6, 7, 8, 9, 10, 11),
    (2, 6): (1, 2, 3, 7, 8, 9),
    (6, 2): (1, 2, 3, 4, 5, 6),
}
_MAX_TILES = 8
_PLACES_A_JOB = 512
_trailing_zeros: Any = numbers.trailing_zeros  # one instruction


class Databases(NamedTuple):
    """Both patterns of one standard goal. `cells` stands for a set of cells, as a bit mask."""

    sources: NDArray[np.int16]  # `rules.source_cells`
    manhattan: NDArray[np.int16]  # `Goal.distances`
    view_cells: NDArray[np.uint8]  # [view]: the board as it is, then `Goal.mirror` if there is one
    view_names: NDArray[np.uint8]
    owners: NDArray[np.uint8]  # [tile]: its pattern
    layout: NDArray[np.uint16]  # [cells, cell]: its slot if it is in the set, else the place
    shifts: NDArray[np.uint16]  # [slot, new slot, order]: the new order
    starts: NDArray[np.int64]  # [pattern]: where its bits start, and at last where all end
    widths: NDArray[np.int64]  # [pattern]: the words in each place's row
    bits: NDArray[np.uint64]


def table_name(goal: Goal) -> str:
    return f"patterns-{goal.key}-v1"


@cache
def databases(goal: Goal) -> Databases:
    shape, same, owners = goal.shape, np.arange(len(goal.tiles)), _owners(goal)
    views = [(same, same), goal.mirror[:2]] if goal.mirror else [(same, same)]
    cells, names = np.array(views, np.uint8).transpose(1, 0, 2).copy()
    layout: Any = cached_table(f"places-{shape_name(shape)}-v1", lambda: _layout(shape))
    layout = layout.view(np.uint16).reshape(-1, len(same))
    shifts = cached_table("orders-v1", _shifts).view(np.uint16).reshape(_MAX_TILES, _MAX_TILES, -1)
    sizes = np.bincount(owners[1:]).tolist()
    widths = np.array([math.ceil(math.factorial(size) / 64) for size in sizes])
    places = [int(layout[_sets_of(size, len(same))].max()) + 1 for size in sizes]
    starts = np.append(0, np.cumsum(widths * places))
    tables = rules.source_cells(shape), goal.distances, cells, names, owners, layout, shifts
    empty = Databases(*tables, starts, widths, np.empty(0, np.uint64))
    bits = cached_table(table_name(goal), lambda: _build(goal, empty))
    return empty._replace(bits=bits.view(np.uint64))


def _owners(goal: Goal) -> NDArray[np.uint8]:
    """A pattern has the same homes under each goal, but the last cell for the blank's."""
    first = _FIRST_PATTERN[goal.shape]
    by_home = np.array([cell + 1 not in first for cell in range(len(goal.tiles))], np.uint8)
    by_home[-1] = by_home[goal.blank]
    return by_home[goal.tiles.argsort()]


def _steps(shape: Shape) -> list[tuple[int, int]]:
    sources = rules.source_lists(shape)
    return [(cell, other) for cell, others in enumerate(sources) for other in others if other >= 0]


def _sets_of(size: int, cells: int) -> NDArray[np.int64]:
    return np.flatnonzero(np.bitwise_count(np.arange(1 << cells)) == size)


def _layout(shape: Shape) -> NDArray[np.uint16]:
    cells = math.prod(shape)
    layout = np.zeros((1 << cells, cells), np.uint16)
    for size in range(1, _MAX_TILES + 1):
        sets = _sets_of(size, cells)
        filled = (sets[:, None] >> np.arange(cells) & 1).astype(bool)
        pocket = np.tile(np.arange(cells), (len(sets), 1))  # named after its lowest cell
        before = None
        while not np.array_equal(pocket, before):  # type: ignore[arg-type]
            before = pocket.copy()
            for a, b in _steps(shape):
                joined = ~(filled[:, a] | filled[:, b])
                np.minimum(pocket[:, a], pocket[:, b], out=pocket[:, a], where=joined)
        places = np.cumsum((pocket == np.arange(cells)) & ~filled).reshape(pocket.shape) - 1
        # The orders of fewer tiles are the first orders of eight, read in the last slots.
        slots = filled.cumsum(axis=1) - 1 + _MAX_TILES - size
        layout[sets] = np.where(filled, slots, np.take_along_axis(places, pocket, axis=1))
    return layout


def _shifts() -> NDArray[np.uint16]:
    orders = np.array(list(itertools.permutations(range(_MAX_TILES))))
    digits = _MAX_TILES ** np.arange(_MAX_TILES)[::-1]
    keys = orders @ digits
    shifts = np.empty((_MAX_TILES, _MAX_TILES, len(orders)), np.uint16)
    for old, new in np.ndindex(_MAX_TILES, _MAX_TILES):
        slots = list(range(_MAX_TILES))
        slots.insert(new, slots.pop(old))
        shifts[old, new] = keys.searchsorted(orders[:, slots] @ digits)
    return shifts


def _edges(shape: Shape, layout: NDArray[np.uint16], size: int) -> NDArray[np.int64]:
    """Every move between places, as rows of (to, from, slot, new slot), sorted."""
    sets = _sets_of(size, layout.shape[1])
    edges = []
    for blank, source in _steps(shape):
        old = sets[(sets >> source & 1 == 1) & (sets >> blank & 1 == 0)]
        new = old ^ (1 << source | 1 << blank)
        edges.append(layout[[new, old, old, new], [[source], [blank], [source], [blank]]].T)
    return np.unique(np.concatenate(edges).astype(np.int64), axis=0)


def _build(goal: Goal, tables: Databases) -> NDArray[np.uint64]:
    name, words = f"the {shape_name(goal.shape)} solver's tables", int(tables.starts[-1])
    if (needed := 2 * 8 * words) > free_memory():
        raise ValueError(f"building {name} needs {needed >> 20:,} MiB of memory, and less is free")
    bits, states = np.zeros(words, np.uint64), 0
    with progress_bar(f"Building {name} (once)") as report:
        for pattern, part in enumerate(np.split(bits, tables.starts[1:2])):
            homes = np.flatnonzero((tables.owners[goal.tiles] == pattern) & (goal.tiles > 0))
            for reached in _fill(part.reshape(-1, tables.widths[pattern]), homes, goal, tables):
                states += reached
                report(states / (64 * words))
        report(1)
    return bits


def _fill(
    bits: NDArray[np.uint64], homes: NDArray[np.int64], goal: Goal, tables: Databases
) -> Iterator[int]:
    """Note each state's bit in `[place, word]`, outward from the goal. Yields each depth's size."""
    edges = _edges(goal.shape, tables.layout, len(homes))
    starts = edges[:, 0].searchsorted(np.arange(len(bits) + 1))
    front, sizes = np.zeros_like(bits), np.zeros(len(bits), np.int64)
    home = tables.layout[(1 << homes).sum(), goal.blank]
    front[home, 0] = sizes[home] = 1  # a standard goal's tiles are read in rising order
    places, depth = np.array([home], np.int64), 0

    def grow(some: NDArray[np.int64], _: Flag) -> None:
        _grow(depth, edges, starts, tables.shifts, front, sizes, bits, some)

    while len(live := places[sizes[places] > 0]):
        yield int(sizes[live].sum())
        depth += 1
        # Places alternate like a chessboard's squares, so no job writes a row that another reads.
        is_live = np.isin(np.arange(len(bits)), live)
        places = np.union1d(edges[is_live[edges[:, 1]], 0], np.flatnonzero((sizes > 0) & ~is_live))
        spread(grow, np.split(places, range(_PLACES_A_JOB, len(places), _PLACES_A_JOB)), Clock())


@kernel
def _grow(
    depth: int,
    edges: NDArray[np.int64],
    starts: NDArray[np.int64],
    shifts: NDArray[np.uint16],
    front: NDArray[np.uint64],
    sizes: NDArray[np.int64],
    bits: NDArray[np.uint64],
    places: NDArray[np.int64],
) -> None:
    """Replace each place's row of `front`, its states at `depth - 2`, by those at `depth`."""
    one, words = np.uint64(1), front.shape[1]
    reached = np.empty(words, np.uint64)
    for place in places:
        reached[:] = 0
        for edge in range(starts[place], starts[place + 1]):
            if sizes[edges[edge, 1]] == 0:
                continue
            row = front[edges[edge, 1]]
            if edges[edge, 2] == edges[edge, 3]:
                for word in range(words):
                    reached[word] |= row[word]
                continue
            shift = shifts[edges[edge, 2], edges[edge, 3]]
            for word in range(words):
                left = row[word]
                while left:
                    order = np.uint64(shift[np.uint64(64 * word) + _trailing_zeros(left)])
                    reached[order >> np.uint64(6)] |= one << (order & np.uint64(63))
                    left &= left - one
        size = 0
        for word in range(words):
            front[place, word] = left = reached[word] & ~front[place, word]
            while left:  # LLVM makes one instruction of this loop
                left &= left - one
                size += 1
        sizes[place] = size
        if size and depth & 2:
            for word in range(words):
                bits[place, word] |= front[place, word]
