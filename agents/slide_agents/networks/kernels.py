"""The networks' compiled loops, for the CPU, where torch is slow on such short rows."""

import numpy as np

from slide_agents.networks.features import Array, Features
from slide_env._utils.jit import kernel, summing_kernel

_FEW = 64


@kernel
def look_up(tiles: Array, features: Features) -> Array:
    """It takes a few boards at a time, so that a feature's terms stay in the fastest cache."""
    starts, cells, terms, rows = features
    found = np.empty((len(tiles), len(starts) - 1), np.int32)
    own, codes = np.empty((cells.max() + 1, _FEW), np.uint8), np.empty(_FEW, np.uint32)
    for first in range(0, len(tiles), _FEW):
        some, out = tiles[first : first + _FEW], found[first:]
        count = np.uint64(len(some))
        for board in range(count):
            for cell in range(len(own)):
                # Users can reach the live network, and call it on anything.
                if tiles.shape[1] != len(own) or not 0 <= some[board, cell] < terms.shape[1]:
                    raise IndexError("the network was given tiles of another size of board")
                own[cell, board] = some[board, cell]
        for feature in range(np.uint64(found.shape[1])):
            codes[:] = 0
            for term in range(starts[feature], starts[feature + 1]):
                values, symbols = terms[term], own[cells[term]]
                for board in range(count):
                    codes[board] += values[symbols[board]]
            for board in range(count):
                out[board, feature] = rows[codes[board]]
    return found


@kernel
def fold(tiles: Array, cells: Array, names: Array) -> tuple[Array, Array]:
    """Of each board and its flip, the one that `actor_critic._comes_before` the other."""
    folded, flips = np.empty_like(tiles), np.empty(len(tiles), np.bool_)
    for board in range(len(tiles)):
        blank, gap = 0, 0
        for cell in range(tiles.shape[1] - 1, -1, -1):
            own, other = tiles[board, cell], names[tiles[board, cells[cell]]]
            folded[board, cell] = other
            blank = cell if own == 0 else blank
            gap = other - own if other != own else gap
        flips[board] = flip = cells[blank] < blank or (cells[blank] == blank and gap < 0)
        if not flip:
            for cell in range(tiles.shape[1]):
                folded[board, cell] = tiles[board, cell]
    return folded, flips


@kernel
def fold_views(views: Array, order: Array, flips: Array) -> Array:
    """Each view, or where `flips` says so, its entries in `order`."""
    folded = np.empty_like(views)
    for board in range(len(views)):
        if flips[board]:
            for entry in range(len(order)):
                folded[board, entry] = views[board, np.uint32(order[entry])]
        else:
            for entry in range(len(order)):
                folded[board, entry] = views[board, entry]
    return folded


@kernel
def group_by_row(found: Array, count: int) -> tuple[Array, Array, Array]:
    """The rows in use, the boards that use them in that order, and where each row's begin."""
    places = np.zeros(count, np.int32)
    for board in range(len(found)):
        for feature in range(found.shape[1]):
            places[np.uint32(found[board, feature])] += 1
    rows, starts = np.empty(count, np.int64), np.empty(count, np.int32)
    used = total = 0
    for row in range(count):
        rows[used], starts[used], uses = row, total, places[row]
        places[row] = total
        used, total = used + (uses > 0), total + uses
    boards = np.empty(total, np.int32)
    for board in range(len(found)):
        for feature in range(found.shape[1]):
            own = np.uint32(found[board, feature])
            boards[np.uint32(places[own])] = board
            places[own] += 1
    return rows[:used], boards, starts[:used]


@summing_kernel
def step_rows(
    table: Array, averages: Array, rows: Array, gradients: Array,
    rate: float, decay: float, tiny: float,
) -> None:  # fmt: skip
    """`RowOptimizer.step`, on `rows` alone."""
    width = table.shape[1]
    for index in range(len(rows)):
        row, squares = rows[index], np.float32(0)
        for column in range(width):
            squares += gradients[index, column] * gradients[index, column]
        if squares == 0:
            continue
        averages[0, row] += (1 - decay) * (squares / width - averages[0, row])
        averages[1, row] += (1 - decay) * (1 - averages[1, row])
        scale = np.float32(rate / (np.sqrt(averages[0, row] / averages[1, row]) + tiny))
        for column in range(width):
            table[row, column] -= scale * gradients[index, column]
