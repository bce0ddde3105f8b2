"""IDA* over the pattern databases, for boards of up to 16 cells.

A square board is looked up twice: as it is, and flipped on its diagonal. These are its *views*.

Almost every look-up misses the processor's caches. So the search takes several nodes off its stack
at once and asks for all their children's bits together, and the waits overlap. Children go back in
their parents' order, so the solution found is still the first in the order U, D, L, R.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.jit import kernel
from slide_env.rules import Shape, Tiles
from slide_env.solver.patterns import databases

LONGEST = 80
"""No board with pattern databases needs more moves."""

_BATCH = 16
# A node is a row of numbers: the tiles at 4 bits a cell; the blank, last move and depth at 8 bits
# each; the moves so far, 32 a number; and for each view and pattern, its set of cells and its order
# at 16 bits each, then its distance.
_TILES, _WHERE, _PATH, _PARTS, _NODE = 0, 1, 2, 5, 9


@cache
def tables(shape: Shape) -> tuple[Any, ...]:
    """The arguments that `search` takes first."""
    same = np.arange(shape[0] * shape[1])
    views = [(same, same), rules.mirror_tables(shape)] if shape[0] == shape[1] else [(same, same)]
    cells, names = np.array(views, np.int64).transpose(1, 0, 2).copy()
    return rules.source_cells(shape), rules.tile_distances(shape), cells, names, *databases(shape)


@kernel
def search(
    sources: NDArray[np.int16],
    away: NDArray[np.int16],
    view_cells: NDArray[np.int64],
    view_names: NDArray[np.int64],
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
    stack = np.empty((3 * _BATCH * (LONGEST + 1), _NODE), np.int64)
    parents = np.empty((_BATCH, _NODE), np.int64)
    children = np.empty(4 * _BATCH, np.int64)  # the parent, then 2 bits of move
    parts = np.empty((4 * _BATCH, 2), np.int64)
    words = np.empty(8 * _BATCH, np.int64)  # first where each word is, then the word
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
                    where = parents[parent, _WHERE]
                    for move in range(3, -1, -1):
                        children[born] = parent << 2 | move
                        born += (sources[where & 255, move] >= 0) & (move ^ 1 != where >> 8 & 255)
                count += born

                for child in range(born):
                    parent = children[child] >> 2
                    blank = parents[parent, _WHERE] & 255
                    source = sources[blank, children[child] & 3]
                    tile = parents[parent, _TILES] >> 4 * source & 15
                    for view in range(views):
                        pattern = owners[view_names[view, tile]]
                        part = parents[parent, _PARTS + 2 * view + pattern]
                        start, end = view_cells[view, source], view_cells[view, blank]
                        old = part & 0xFFFF
                        new = old ^ (1 << start | 1 << end)
                        order = shifts[layout[old, start], layout[new, end], part >> 16 & 0xFFFF]
                        parts[child, view] = part >> 32 << 32 | np.int64(order) << 16 | new
                        row = rows[pattern, 0] + rows[pattern, 1] * layout[new, start]
                        words[views * child + view] = row + (order >> 6)
                for at in range(views * born):
                    words[at] = bits[words[at]]

                for child in range(born):
                    parent, move = children[child] >> 2, children[child] & 3
                    blank, depth = parents[parent, _WHERE] & 255, parents[parent, _WHERE] >> 16
                    source = np.int64(sources[blank, move])
                    tile = parents[parent, _TILES] >> 4 * source & 15
                    # Writing every child, and keeping only some, is quicker than a branch.
                    for field in range(_NODE):
                        stack[top, field] = parents[parent, field]
                    stack[top, _TILES] ^= tile << 4 * source | tile << 4 * blank
                    stack[top, _WHERE] = source | move << 8 | (depth + 1) << 16
                    stack[top, _PATH + (depth >> 5)] |= move << 2 * (depth & 31)
                    left = 0
                    for view in range(views):
                        part, pattern = parts[child, view], owners[view_names[view, tile]]
                        bit = words[views * child + view] >> (part >> 16 & 63)
                        falls = (bit ^ ((part >> 32) + 1) >> 1) & 1
                        part += (1 - 2 * falls) << 32
                        stack[top, _PARTS + 2 * view + pattern] = part
                        other = parents[parent, _PARTS + 2 * view + 1 - pattern]
                        left = max(left, (part >> 32) + (other >> 32))
                    top += depth + left < bound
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
    filled = order = blank = odd = 0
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
    part = order << 16 | filled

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
