"""IDA* over the pattern databases, for boards of up to 16 cells.

Where the goal has a mirror, a board is looked up as it is and flipped. These are its *views*.

Almost every look-up misses the processor's caches. So the search takes several nodes off its stack
at once and asks for all their children's bits together, and the waits overlap. Children go back in
their parents' order, so the solution found is still the first in the order U, D, L, R.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.jit import kernel
from slide_env._utils.threads import Flag
from slide_env.rules import Tiles
from slide_env.solver.patterns import Databases
from slide_env.solver.search import Search

Array = NDArray[Any]

_LONGEST = 82  # no board needs more: 80 moves to the default goal, and 2 from a corner
_BATCH = 32
_NODE = np.dtype(
    [
        ("tiles", "i8"),  # 4 bits a cell
        ("path", "i8", 3),  # 2 bits a move
        ("filled", "u2", (2, 2)),  # [view, pattern]: the cells of its tiles, as a bit mask
        ("order", "u2", (2, 2)),
        ("distance", "u1", (2, 2)),
        ("blank", "u1"),
        ("move", "u1"),
        ("depth", "u1"),
    ],
    align=True,
)
_CHILD = np.dtype(
    [
        ("parent", "u1"),
        ("move", "u1"),
        ("source", "u1"),
        ("tile", "u1"),
        ("pattern", "u1", 2),  # [view]: the pattern whose tile moved. Its new state follows.
        ("distance", "u1", 2),
        ("filled", "u2", 2),
        ("order", "u4", 2),
        ("bits", "u8", 2),
    ],
    align=True,
)


@kernel
def run(tables: Databases, search: Search, rows: NDArray[np.intp], budget: int, stop: Flag) -> None:
    """A `search.Kernel`, once it is given its tables."""
    # A depth gets new nodes only once its old ones are taken, so it holds one batch's children.
    stack = np.empty(3 * _BATCH * (_LONGEST + 1), _NODE)
    parents, children = np.empty(_BATCH, _NODE), np.empty(4 * _BATCH, _CHILD)
    root, kept = np.empty(1, _NODE), np.empty(4 * _BATCH, np.uint8)
    views, shifts = len(tables.view_cells), tables.shifts.reshape(-1)
    for row in rows:
        estimate = _set_up(root[0], search.boards[row], search.last_moves[row], tables)
        bound, top, count = max(search.bounds[row], estimate), 0, 1
        while bound <= min(search.moves.shape[1], _LONGEST) and not top:
            stack[0], top = root[0], 1
            # The deepest nodes lie on top, and only the goal gets as deep as the bound.
            while top and stack[top - 1].depth < bound and count < budget and not stop[0]:
                taken = min(top, _BATCH)
                top -= taken
                for index in range(taken):
                    parents[index] = stack[top + index]
                born = _expand(parents, taken, children, tables.sources)
                _fetch(parents, children, born, tables, shifts)
                for index in range(_prune(parents, children, born, views, bound, kept)):
                    child = children[kept[index]]
                    stack[top] = parents[child.parent]
                    _apply(stack[top], child, views)
                    top += 1
                count += born
            bound += 0 if top else 2
        is_solved = top > 0 and stack[top - 1].depth == bound
        for step in range(bound if is_solved else 0):
            search.moves[row, step] = stack[top - 1].path[step >> 5] >> 2 * (step & 31) & 3
        search.bounds[row] = bound
        search.nodes[row] += count
        search.solved[row] = is_solved


@kernel
def _expand(parents: Array, count: int, children: Array, sources: Array) -> int:
    """List the parents' moves, last move first. Writing all four is quicker than a branch."""
    born = 0
    for index in range(count):
        tiles, blank, undo = parents[index].tiles, parents[index].blank, parents[index].move ^ 1
        for move in range(3, -1, -1):
            child, source = children[np.uint8(born)], sources[blank, move]
            child.parent, child.move, child.source = index, move, source
            child.tile = tiles >> 4 * (source & 15) & 15
            born += (source >= 0) & (move != undo)
    return born


@kernel
def _fetch(parents: Array, children: Array, born: int, tables: Databases, shifts: Array) -> None:
    """Find the children's bits. Each table has a short loop, so many look-ups are in flight."""
    layout, views, (_, slots, orders) = tables.layout, len(tables.view_cells), tables.shifts.shape
    for view in range(views):
        for index in range(born):
            child = children[index]
            parent = parents[child.parent]
            pattern = tables.owners[tables.view_names[view, child.tile]]
            start, end = (
                tables.view_cells[view, child.source],
                tables.view_cells[view, parent.blank],
            )
            old = parent.filled[view, pattern]
            new = np.uint16(old ^ (1 << start | 1 << end))
            child.pattern[view], child.filled[view] = pattern, new
            # For now, `order` and `bits` say where in the tables to look.
            shift = layout[old, start] * slots + layout[new, end]
            child.order[view] = shift * orders + parent.order[view, pattern]
            child.bits[view] = tables.starts[pattern] + tables.widths[pattern] * layout[new, start]
    for view in range(views):
        for index in range(born):
            children[index].order[view] = shifts[children[index].order[view]]
    for view in range(views):
        for index in range(born):
            child = children[index]
            child.bits[view] = tables.bits[child.bits[view] + np.uint64(child.order[view] >> 6)]


@kernel
def _prune(parents: Array, children: Array, born: int, views: int, bound: int, kept: Array) -> int:
    """List in `kept` the children that may reach the goal within the bound, and count them."""
    count = 0
    for index in range(born):
        child, estimate = children[index], 0
        parent = parents[child.parent]
        for view in range(2):  # a fixed length lets the compiler unroll the loop
            if view < views:
                pattern = child.pattern[view]
                before = np.int64(parent.distance[view, pattern])
                bit = np.int64(child.bits[view]) >> (child.order[view] & 63)
                child.distance[view] = after = before + 1 - 2 * ((bit ^ (before + 1) >> 1) & 1)
                estimate = max(estimate, after + parent.distance[view, pattern ^ 1])
        kept[count] = index
        count += parent.depth + estimate < bound
    return count


@kernel
def _apply(node: Any, child: Any, views: int) -> None:
    """Turn a copy of the parent into the child."""
    for view in range(views):
        at = view, child.pattern[view]
        node.filled[at], node.order[at] = child.filled[view], child.order[view]
        node.distance[at] = child.distance[view]
    tile = np.int64(child.tile)
    node.tiles ^= tile << 4 * child.source | tile << 4 * node.blank
    node.path[node.depth >> 5] |= np.int64(child.move) << 2 * (node.depth & 31)
    node.blank, node.move, node.depth = child.source, child.move, node.depth + 1


@kernel
def _set_up(root: Any, board: Tiles, last_move: int, tables: Databases) -> int:
    """Make `root` the node of this board, and give its lower bound."""
    root.tiles = root.path[0] = root.path[1] = root.path[2] = root.depth = 0
    estimate = np.uint64(0)
    root.move, seen = last_move, np.empty(len(board), np.uint8)
    for cell in range(len(board)):
        root.tiles |= np.int64(board[cell]) << 4 * cell
        if not board[cell]:
            root.blank = cell
    for view in range(len(tables.view_cells)):
        for cell in range(len(board)):
            seen[cell] = tables.view_names[view, board[tables.view_cells[view, cell]]]
        for pattern in range(2):
            at, blank = (view, pattern), tables.view_cells[view, root.blank]
            root.filled[at], root.order[at], root.distance[at] = _state(
                seen, blank, pattern, tables
            )
        estimate = max(estimate, root.distance[view, 0] + root.distance[view, 1])
    return int(np.int64(estimate))


@kernel
def _state(tiles: Tiles, blank: int, pattern: int, tables: Databases) -> tuple[int, int, int]:
    """A pattern's cells, order and distance. A bit tells up from down, so walk down and count."""
    sources, manhattan, _, _, owners, layout, shifts, starts, widths, bits = tables

    def bit(place: Any, order: Any) -> int:
        word = np.int64(bits[starts[pattern] + widths[pattern] * place + (order >> 6)])
        return int(word >> (order & 63) & 1)

    filled = order = odd = later = 0
    weight = 1
    for cell in range(len(tiles) - 1, -1, -1):
        if tiles[cell] and owners[tiles[cell]] == pattern:
            for other in range(cell + 1, len(tiles)):
                order += weight * (filled >> other & 1) * (tiles[other] < tiles[cell])
            later += 1
            weight *= later
            filled |= 1 << cell
            odd ^= manhattan[tiles[cell], cell] & 1

    now, now_order, place = np.int64(filled), np.int64(order), np.int64(layout[filled, blank])
    remainder = 2 * bit(place, order) + odd  # of the distance, divided by 4
    distance = step = 0
    while step < 4 * len(tiles):
        end, start = step >> 2, np.int64(sources[step >> 2, step & 3])
        step += 1
        if start < 0 or now >> end & 1 or not now >> start & 1 or layout[now, end] != place:
            continue
        new = now ^ (1 << start | 1 << end)
        new_order = np.int64(shifts[layout[now, start], layout[new, end], now_order])
        if bit(layout[new, start], new_order) == (remainder - distance - 1) >> 1 & 1:
            now, now_order, place = new, new_order, np.int64(layout[new, start])
            distance, step = distance + 1, 0
    return filled, order, distance
