"""The `local` network in integers: a board's estimate, and how one move changes it.

A move changes 12 windows of cells and 9 of tiles, on a board of any size. The helpers here work on
a *node*: a uint8 array with the board's list of codes (see `Layout`), then its tiles, then for each
axis the misplaced tiles in each line, then each window's excess. Unsigned indices spare numba its
test for negative ones.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from slide_env._utils.jit import inline, kernel
from slide_env.goals import Goal
from slide_env.rules import Tiles
from slide_env.solver.local.layout import (
    BIASES,
    BLANK,
    CODES,
    CONFLICTS,
    EXCESSES,
    FEATURES,
    MOST_CONFLICTS,
    OUTPUT_SCALE,
    REACHES,
    SIDE,
    WALL,
    Layout,
    layout_of,
    mirror_rows,
)
from slide_env.solver.local.vectors import add, dot, load, relu, store, subtract, total

Array: TypeAlias = NDArray[Any]

UNIT = 512  # the integer for a weight of 1
DETOUR = round(UNIT * UNIT / OUTPUT_SCALE)  # and for an estimate of 1
LARGEST_WEIGHT = 5.75  # eleven rows of these still add up within an int16

# [move, slot]: where the sliding tile is in a window that has the blank in that slot, or -1.
_TILE_SLOTS = np.array(
    [
        [3, 4, 5, 6, 7, 8, -1, -1, -1],
        [-1, -1, -1, 0, 1, 2, 3, 4, 5],
        [1, 2, -1, 4, 5, -1, 7, 8, -1],
        [-1, 0, 1, -1, 3, 4, -1, 6, 7],
    ]
)
# [move]: where the sliding tile is in the three windows that lack the blank.
_FAR_SLOTS = np.array([[0, 1, 2], [6, 7, 8], [0, 3, 6], [2, 5, 8]])


class Weights(NamedTuple):
    table: NDArray[np.int16]
    numbers: NDArray[np.int64]
    blocks: tuple[int, ...]  # as `vectors.load` takes them


def quantized(half: Array, numbers: Array) -> Weights:
    """The float32 weights of the torch form, rounded to integers."""
    table = _rounded(half, mirror_rows())
    whole = np.rint(numbers * DETOUR).astype(np.int64)
    return Weights(table, whole, (0,) * (table.shape[1] // 16))


@kernel
def _rounded(half: Array, mirror: Array) -> Array:
    table, most = np.empty((len(half), 2, half.shape[1]), np.int16), np.float32(LARGEST_WEIGHT)
    for row in range(len(half)):
        given, own, mirrored = half[row], table[row, 0], table[mirror[row], 1]
        for unit in range(len(given)):
            weight = min(max(given[unit], -most), most) * np.float32(UNIT)
            own[unit] = mirrored[unit] = np.int32(np.rint(weight))
    return table.reshape(len(half), -1)


@inline
def node_size(layout: Layout) -> int:
    return 5 * len(layout.codes) + 1 + 2 * SIDE


@inline
def tile_at(layout: Layout, node: Array, cell: Any) -> Any:
    return node[index(2 * len(layout.codes) + 1 + cell)]


@inline
def _put(layout: Layout, node: Array, tile: Any, cell: Any) -> None:
    cells = len(layout.codes)
    node[index(cell)] = node[index(cells + tile)] = layout.codes[tile, index(cell)]
    node[index(2 * cells + 1 + cell)] = tile
    excess, first = layout.excesses[tile, index(cell)], 3 * cells + 1 + 2 * SIDE
    node[index(first + cell)] = node[index(first + cells + tile)] = excess


@inline
def _count_misplaced(layout: Layout, node: Array, tile: Any, cell: Any, sign: int) -> None:
    change = sign * (layout.distances[tile, index(cell)] > 0)
    for axis in range(2):
        line = layout.lines[axis, index(cell)]
        node[index(3 * len(layout.codes) + 1 + axis * SIDE + line)] += change


@inline
def fill(layout: Layout, node: Array, tiles: Array) -> tuple[int, int]:
    """Make `node` stand for a board. Returns its blank's cell and its Manhattan distance."""
    blank = manhattan = 0
    for entry in range(3 * len(tiles), len(node)):
        node[entry] = 0
    node[2 * len(tiles)] = WALL
    for cell in range(len(tiles)):
        _put(layout, node, tiles[cell], cell)
        _count_misplaced(layout, node, tiles[cell], cell, 1)
        blank = blank if tiles[cell] else cell
        manhattan += layout.distances[tiles[cell], cell]
    return blank, manhattan


@inline
def slide(layout: Layout, node: Array, blank: Any, source: Any) -> None:
    tile = tile_at(layout, node, source)
    _count_misplaced(layout, node, tile, source, -1)
    _count_misplaced(layout, node, tile, blank, 1)
    _put(layout, node, tile, blank)
    _put(layout, node, np.uint8(0), source)


@inline
def is_detour(layout: Layout, node: Array, blank: Any, source: Any) -> Any:
    tile = tile_at(layout, node, source)
    return layout.distances[tile, index(blank)] > layout.distances[tile, index(source)]


@inline
def feature_row(kind: int, slot: Any, code: Any) -> Any:
    """`kind` is 0 for a window of cells, and 1 for a window of tiles."""
    return FEATURES + (kind * 9 + slot) * CODES + code


@inline
def excess_row(layout: Layout, node: Array, kind: int, window: Any) -> Any:
    first = 3 * len(layout.codes) + 1 + 2 * SIDE
    return EXCESSES + kind * 2 * SIDE + node[index(first) + index(window)]


@inline
def window_sum(layout: Layout, weights: Weights, node: Array, kind: int, window: Any) -> Any:
    table, blocks = weights.table, weights.blocks
    units = load(table, BIASES + layout.places[window], blocks)
    units = add(units, load(table, excess_row(layout, node, kind, window), blocks))
    for slot in range(9):
        code = node[layout.members[window, slot]]
        units = add(units, load(table, feature_row(kind, slot, code), blocks))
    return units


@inline
def conflict_number(layout: Layout, node: Array, axis: Any, line: Any) -> Any:
    """It counts the line's own tiles that have a higher one before them, and a lower one after."""
    length, late, early, highest, lowest = layout.shape[1 - axis], 0, 0, 0, SIDE
    for place in range(length):
        tile = tile_at(layout, node, layout.cells[axis, line, index(place)])
        is_own, home = layout.homes[axis, tile] == line, layout.homes[index(1 - axis), tile]
        late += is_own & (home < highest)
        highest = max(highest, home * is_own)
        tile = tile_at(layout, node, layout.cells[axis, line, index(length - 1 - place)])
        is_own, home = layout.homes[axis, tile] == line, layout.homes[index(1 - axis), tile]
        early += is_own & (home > lowest)
        lowest = min(lowest, home + SIDE * (1 - is_own))
    kind = SIDE - 1 if line == layout.shape[axis] - 1 else line  # the far edge is its own kind
    counts = min(late, MOST_CONFLICTS) * (MOST_CONFLICTS + 1) + min(early, MOST_CONFLICTS)
    return index(CONFLICTS + kind * (MOST_CONFLICTS + 1) ** 2 + counts)


@inline
def reach_number(layout: Layout, node: Array, axis: Any, blank: Any) -> Any:
    own, line = layout.lines[axis, index(blank)], layout.shape[axis] - 1
    while line > own and not node[index(3 * len(layout.codes) + 1 + axis * SIDE + line)]:
        line -= 1
    return index(REACHES + line * SIDE + own)


@inline
def whole_sum(layout: Layout, weights: Weights, node: Array, tiles: Array, sums: Array) -> Any:
    """All of a board's terms. It is left in `node`, and each window's sum in a row of `sums`."""
    cells, blank, result = len(tiles), fill(layout, node, tiles)[0], 0
    for kind in range(2):
        for window in range(kind * cells, (kind + 1) * cells):
            units = window_sum(layout, weights, node, kind, index(window))
            store(sums, window, units)
            output = load(weights.table, layout.places[window], weights.blocks)
            result += total(dot(relu(units), output))
    for cell in range(cells):
        result += weights.numbers[layout.offsets[tile_at(layout, node, cell), cell]]
    for axis in range(2):
        result += weights.numbers[reach_number(layout, node, axis, blank)]
        for line in range(layout.shape[axis]):
            result += weights.numbers[conflict_number(layout, node, axis, line)]
    return result


@inline
def prepare(layout: Layout, weights: Weights, node: Array, blank: Any, sums: Array) -> None:
    """Sum the nine windows that hold the blank, which `change` needs for every move."""
    for slot in range(9):
        window = layout.members[index(blank), 8 - slot]
        if window < len(layout.members):
            store(sums, slot, window_sum(layout, weights, node, 0, window))


@inline
def _recoded(weights: Weights, units: Any, kind: int, slot: Any, old: Any, new: Any) -> Any:
    """A window's sum with another code and excess in one slot."""
    table, blocks = weights.table, weights.blocks
    units = subtract(units, load(table, feature_row(kind, slot, old[0]), blocks))
    if slot == 4 and old[1] != new[1]:
        units = subtract(units, load(table, EXCESSES + kind * 2 * SIDE + old[1], blocks))
        units = add(units, load(table, EXCESSES + kind * 2 * SIDE + new[1], blocks))
    return add(units, load(table, feature_row(kind, slot, new[0]), blocks))


@inline
def _gain(layout: Layout, weights: Weights, window: Any, before: Any, after: Any) -> Any:
    output = load(weights.table, layout.places[window], weights.blocks)
    return dot(subtract(relu(after), relu(before)), output)


@inline
def _line_terms(
    layout: Layout, weights: Weights, node: Array, blank: Any, axis: Any, line: Any, meets: bool
) -> Any:
    terms = weights.numbers[reach_number(layout, node, 0, blank)]
    terms += weights.numbers[reach_number(layout, node, 1, blank)]
    return terms + weights.numbers[conflict_number(layout, node, axis, line)] if meets else terms


@inline
def change(
    layout: Layout, weights: Weights, node: Array, blank: Any, move: int, sums: Array
) -> Any:
    """What a valid move adds to the estimate. Call `prepare` first."""
    windows = len(layout.members)
    source = layout.sources[blank, move]
    tile = tile_at(layout, node, source)
    old, empty = (node[source], layout.excesses[tile, source]), (BLANK, 0)
    new = layout.codes[tile, blank], layout.excesses[tile, blank]
    some = load(sums, 4, weights.blocks)
    gains = dot(some, subtract(some, some))  # zeros

    for slot in range(9):
        window = layout.members[blank, 8 - slot]
        if window < windows:
            before = load(sums, slot, weights.blocks)
            after = _recoded(weights, before, 0, slot, empty, new)
            if _TILE_SLOTS[move, slot] >= 0:
                after = _recoded(weights, after, 0, _TILE_SLOTS[move, slot], old, empty)
            gains = add(gains, _gain(layout, weights, window, before, after))
    for far in range(3):
        slot = _FAR_SLOTS[move, far]
        window = layout.members[source, index(8 - slot)]
        if window < windows:
            before = window_sum(layout, weights, node, 0, window)
            after = _recoded(weights, before, 0, slot, old, empty)
            gains = add(gains, _gain(layout, weights, window, before, after))
    for slot in range(9):
        window = layout.members[index(len(layout.codes) + tile), 8 - slot]
        if window < windows and (old[0] != new[0] or slot == 4):
            before = window_sum(layout, weights, node, 1, window)
            after = _recoded(weights, before, 1, slot, old, new)
            gains = add(gains, _gain(layout, weights, window, before, after))

    result = total(gains) + weights.numbers[layout.offsets[tile, blank]]
    result -= weights.numbers[layout.offsets[tile, source]]
    # Only the tile's own line can gain or lose a conflict, as the tile enters or leaves it.
    axis = move // 2
    line = layout.homes[axis, tile]
    meets = line == layout.lines[axis, blank] or line == layout.lines[axis, source]
    result -= _line_terms(layout, weights, node, blank, axis, line, meets)
    slide(layout, node, blank, source)
    result += _line_terms(layout, weights, node, source, axis, line, meets)
    slide(layout, node, source, blank)
    return result


def moves_to_go(weights: Weights, goal: Goal, tiles: Tiles) -> NDArray[np.float32]:
    """The estimate for each of `(N, cells)` boards."""
    standard, turned = goal.standard, goal.to_standard.tiles(tiles)
    detours = _detours(layout_of(standard), weights, turned, standard.tiles.copy())
    return (goal.manhattan(tiles) + 2 / DETOUR * detours).astype(np.float32)


@kernel
def _detours(layout: Layout, weights: Weights, boards: Array, goal: Array) -> Array:
    node, found = np.empty(node_size(layout), np.uint8), np.empty(len(boards) + 1, np.int64)
    sums = np.empty((len(layout.members), weights.table.shape[1]), np.int16)
    for row in range(len(found)):
        tiles = boards[row] if row < len(boards) else goal
        found[row] = whole_sum(layout, weights, node, tiles, sums)
    for row in range(len(boards)):
        found[row] -= found[-1]
    return found[:-1]
