"""IDA* over the pattern databases, for boards of up to 16 cells.

Where the goal has a mirror, a board is looked up as it is and flipped. These are its *views*.

Almost every look-up misses the processor's caches. So the search takes several nodes off its stack
at once and asks for all their children's bits together, and the waits overlap. Children go back in
their parents' order, so the solution found is still the first in the order U, D, L, R.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env.goals import Goal
from slide_env.rules import Tiles
from slide_env.solver.patterns import databases

LONGEST = 82
"""No board with pattern databases needs more: 80 to the default goal, and 2 from a corner."""

_BATCH = 32
# A node is a row of numbers. _PARTS: for each view and pattern, its set of cells and its order at
# 16 bits each, then its distance. _TILES: 4 bits a cell. _WHERE: the blank, last move and depth at
# 8 bits each. _PATH: the moves so far, 32 a number.
_PARTS, _TILES, _WHERE, _PATH, _NODE = 0, 4, 5, 6, 9
_PARENT, _MOVE, _BLANK, _SOURCE, _TILE = range(5)  # a child that is not yet a node


@cache
def tables(goal: Goal) -> tuple[Any, ...]:
    """The arguments that `search` takes first."""
    same = np.arange(len(goal.tiles))
    views = [(same, same), goal.mirror[:2]] if goal.mirror else [(same, same)]
    cells, names = np.array(views, np.uint8).transpose(1, 0, 2).copy()
    return rules.source_cells(goal.shape), goal.distances, cells, names, *databases(goal)


@kernel
def search(
    sources: NDArray[np.int16],
    away: NDArray[np.int16],
    view_cells: NDArray[np.uint8],
    view_names: NDArray[np.uint8],
    owners: NDArray[np.uint8],
    layout: NDArray[np.uint16],
    shifts: NDArray[np.uint16],
    rows: NDArray[np.int64],
    bits: NDArray[np.uint64],
    boards: Tiles,
    last_moves: NDArray[np.uint8],
    limit: int,
    budget: int,
    stop: NDArray[np.uint8],
    solved: NDArray[np.bool_],
    bounds: NDArray[np.int64],
    nodes: NDArray[np.int64],
    moves: NDArray[np.uint8],
) -> None:
    """Search each board. `search.Engine` describes the arguments from `boards` on."""
    views, cells = view_cells.shape
    root = np.zeros(_NODE, np.int64)
    # A depth gets new nodes only once its old ones are taken, so it holds one batch's children.
    stack = np.empty((3 * _BATCH * (LONGEST + 1), _NODE), np.int64)
    parents = np.empty((_BATCH, _NODE), np.int64)
    children = np.empty((4 * _BATCH, 5), np.uint8)
    survivors = np.empty(4 * _BATCH, np.uint8)
    # [view, child], for the pattern whose tile moved. The last two first hold where to look.
    fields = np.empty((2, 4 * _BATCH), np.uint8)
    parts = np.empty((2, 4 * _BATCH), np.int64)
    orders = np.empty((2, 4 * _BATCH), np.uint32)
    words = np.empty((2, 4 * _BATCH), np.int64)
    _, slots, order_count = shifts.shape
    flat_shifts = shifts.reshape(-1)
    seen = np.empty(cells, np.int64)

    for board in range(len(boards)):
        root[_TILES] = estimate = 0
        for cell in range(cells):
            root[_TILES] |= np.int64(boards[board, cell]) << 4 * cell
            if boards[board, cell] == 0:
                root[_WHERE] = cell | np.int64(last_moves[board]) << 8
        for view in range(views):
            for cell in range(cells):
                seen[cell] = view_names[view, boards[board, view_cells[view, cell]]]
            total = 0
            for pattern in range(2):
                part = _part(seen, pattern, sources, away, owners, layout, shifts, rows, bits)
                root[_PARTS + 2 * view + pattern] = part
                total += part >> 32
            estimate = max(estimate, total)

        bound, count = max(bounds[board], estimate), 1
        while bound <= limit:
            for field in range(_NODE):
                stack[0, field] = root[field]
            top = 1
            # The deepest nodes lie on top, and only the goal gets as deep as the bound.
            while top and stack[top - 1, _WHERE] >> 16 < bound and count < budget and not stop[0]:
                taken = min(top, _BATCH)
                top -= taken
                born = 0
                for parent in range(taken):
                    for field in range(_NODE):
                        parents[parent, field] = stack[top + parent, field]
                    where, tiles = parents[parent, _WHERE], parents[parent, _TILES]
                    for move in range(3, -1, -1):
                        # Writing every child, and keeping only some, is quicker than a branch.
                        source = sources[where & 15, move]
                        children[born, _PARENT], children[born, _MOVE] = parent, move
                        children[born, _BLANK], children[born, _SOURCE] = where & 15, source
                        children[born, _TILE] = tiles >> 4 * (source & 15) & 15
                        born += (source >= 0) & (move ^ 1 != where >> 8 & 255)
                count += born

                # Each table has a loop of its own, short enough for many look-ups to be in flight.
                for view in range(views):
                    for child in range(born):
                        pattern = owners[view_names[view, children[child, _TILE]]]
                        fields[view, child] = field = _PARTS + 2 * view + pattern
                        part = parents[children[child, _PARENT], field]
                        start = view_cells[view, children[child, _SOURCE]]
                        end = view_cells[view, children[child, _BLANK]]
                        old = part & 0xFFFF
                        new = (old ^ (1 << start | 1 << end)) & 0xFFFF
                        parts[view, child] = part >> 32 << 32 | new
                        shift = layout[old, start] * slots + layout[new, end]
                        orders[view, child] = shift * order_count + (part >> 16 & 0xFFFF)
                        row = rows[pattern, 0] + rows[pattern, 1] * layout[new, start]
                        words[view, child] = row
                for view in range(views):
                    for child in range(born):
                        orders[view, child] = flat_shifts[orders[view, child]]
                for view in range(views):
                    for child in range(born):
                        word = words[view, child] + (np.int64(orders[view, child]) >> 6)
                        words[view, child] = bits[np.uint64(word)]

                kept = 0
                for child in range(born):
                    parent, left = children[child, _PARENT], 0
                    for view in range(views):
                        part, order = parts[view, child], np.int64(orders[view, child])
                        falls = (words[view, child] >> (order & 63) ^ ((part >> 32) + 1) >> 1) & 1
                        parts[view, child] = part = part + ((1 - 2 * falls) << 32) | order << 16
                        other = parents[parent, fields[view, child] ^ 1]
                        left = max(left, (part >> 32) + (other >> 32))
                    survivors[kept] = child
                    kept += (parents[parent, _WHERE] >> 16) + left < bound

                for index in range(kept):
                    child = survivors[index]
                    for field in range(_NODE):
                        stack[top, field] = parents[children[child, _PARENT], field]
                    for view in range(views):
                        stack[top, fields[view, child]] = parts[view, child]
                    last, tile = np.int64(children[child, _MOVE]), np.int64(children[child, _TILE])
                    source, where = np.int64(children[child, _SOURCE]), stack[top, _WHERE]
                    depth = where >> 16
                    stack[top, _TILES] ^= tile << 4 * source | tile << 4 * (where & 15)
                    stack[top, _WHERE] = source | last << 8 | (depth + 1) << 16
                    stack[top, _PATH + (depth >> 5)] |= last << 2 * (depth & 31)
                    top += 1
            if top:
                if stack[top - 1, _WHERE] >> 16 == bound:
                    solved[board] = True
                    for step in range(bound):
                        path = stack[top - 1, _PATH + (step >> 5)]
                        moves[board, step] = path >> 2 * (step & 31) & 3
                break
            bound += 2
        bounds[board] = bound
        nodes[board] += count


@kernel
def _part(
    tiles: NDArray[np.int64],
    pattern: int,
    sources: NDArray[np.int16],
    away: NDArray[np.int16],
    owners: NDArray[np.uint8],
    layout: NDArray[np.uint16],
    shifts: NDArray[np.uint16],
    rows: NDArray[np.int64],
    bits: NDArray[np.uint64],
) -> int:
    """A pattern's part of a node. The bits only tell up from down, so walk down and count."""
    cells = len(tiles)
    filled: Any = 0
    order: Any = 0
    blank = odd = 0
    later, weight = 0, 1
    for cell in range(cells - 1, -1, -1):
        if tiles[cell] == 0:
            blank = cell
        elif owners[tiles[cell]] == pattern:
            for other in range(cell + 1, cells):
                order += weight * (filled >> other & 1) * (tiles[other] < tiles[cell])
            later += 1
            weight *= later
            filled |= 1 << cell
            odd ^= away[tiles[cell], cell] & 1
    part: int = order << 16 | filled

    first, width = rows[pattern, 0], rows[pattern, 1]
    place = np.int64(layout[filled, blank])
    bit = np.int64(bits[first + width * place + (order >> 6)]) >> (order & 63) & 1
    remainder = 2 * bit + odd  # of the distance, divided by 4
    step = 0
    while step < 4 * cells:
        end, start = step >> 2, np.int64(sources[step >> 2, step & 3])
        step += 1
        if start < 0 or filled >> end & 1 or not filled >> start & 1:
            continue
        if layout[filled, end] != place:
            continue
        new = filled ^ (1 << start | 1 << end)
        new_order = np.int64(shifts[layout[filled, start], layout[new, end], order])
        new_place = np.int64(layout[new, start])
        bit = np.int64(bits[first + width * new_place + (new_order >> 6)]) >> (new_order & 63) & 1
        if bit == (remainder - 1) >> 1 & 1:
            filled, order, place, remainder = new, new_order, new_place, (remainder - 1) & 3
            part += 1 << 32
            step = 0
    return part
