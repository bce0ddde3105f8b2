"""IDA* with Manhattan distance and linear conflicts. It needs no database, and suits any size."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env._utils.threads import Flag
from slide_env.goals import Goal
from slide_env.rules import Shape
from slide_env.solver.search import Search


class Tables(NamedTuple):
    """Axis 0 gives a row, and axis 1 a column."""

    sources: NDArray[np.int16]
    cells: NDArray[np.int64]  # [axis, cell]
    homes: NDArray[np.int64]  # [axis, tile]: where the tile belongs, or -1 for the blank


def tables(shape: Shape, homes: NDArray[np.intp]) -> Tables:
    """`homes` holds the cells that the tiles 1, 2, 3, ... belong in."""
    cells = np.indices(shape, np.int64).reshape(2, -1)
    return Tables(rules.source_cells(shape), cells, np.insert(cells.take(homes, 1), 0, -1, axis=1))


@cache
def tables_for(goal: Goal) -> Tables:
    return tables(goal.shape, goal.tiles.argsort()[1:])


@kernel
def run(tables: Tables, search: Search, rows: NDArray[np.intp], budget: int, stop: Flag) -> None:
    """A `search.Kernel`, once it is given its tables."""
    sources, cells, homes = tables
    height, width, limit = cells[0, -1] + 1, cells[1, -1] + 1, search.moves.shape[1]
    tiles = np.empty(height * width, np.uint8)
    blanks = np.empty(limit + 2, np.int64)
    estimates = np.empty(limit + 2, np.int64)
    path = np.empty(limit + 2, np.int64)  # [depth]: the move that led there

    def conflicts(axis: int, line: int) -> int:
        """How many tiles must step out of their own row or column to let the rest pass.

        They are the ones outside a longest rising run. Counting crossed pairs would overestimate.
        """
        first, stride, length = (line, width, height) if axis else (line * width, 1, width)
        ends = count = 0  # the last tile of the best run of each length, as a bit mask
        for step in range(length):
            tile = tiles[first + step * stride]
            if homes[axis, tile] == line:
                own = 1 << homes[1 - axis, tile]
                higher = ends & -own
                ends ^= own | higher & -higher
                count += higher != 0
        return count

    for row in rows:
        estimate = 0
        for cell, tile in enumerate(search.boards[row]):
            tiles[cell] = tile
            for axis in range(2):
                estimate += abs(homes[axis, tile] - cells[axis, cell]) if tile else 0
        for axis in range(2):
            for line in range(width if axis else height):
                estimate += 2 * conflicts(axis, line)
        blanks[0], estimates[0], path[0] = tiles.argmin(), estimate, search.last_moves[row]

        bound, count = max(search.bounds[row], estimate), 1
        depth = move = 0
        while bound <= limit and estimates[depth] and count < budget and not stop[0]:
            blank = blanks[depth]
            if move == 4:  # all are tried: step back, or begin the next round
                if depth == 0:
                    bound, move = bound + 2, 0
                    continue
                move = path[depth] + 1
                depth -= 1
                tiles[blank], tiles[blanks[depth]] = tiles[blanks[depth]], 0
                continue
            source = sources[blank, move]
            if source < 0 or move ^ 1 == path[depth]:
                move += 1
                continue
            count += 1
            tile, axis = tiles[source], move >> 1
            line = homes[axis, tile]
            was, now = abs(cells[axis, source] - line), abs(cells[axis, blank] - line)
            estimate = estimates[depth] + now - was
            # Only the tile's own line can gain or lose a conflict, as it enters or leaves.
            if was == 0 or now == 0:
                estimate -= 2 * conflicts(axis, line)
            tiles[blank], tiles[source] = tile, 0
            if was == 0 or now == 0:
                estimate += 2 * conflicts(axis, line)
            if depth + estimate < bound:
                depth += 1
                blanks[depth], estimates[depth], path[depth] = source, estimate, move
                move = 0
            else:
                tiles[blank], tiles[source] = 0, tile
                move += 1
        for step in range(depth):
            search.moves[row, step] = path[step + 1]
        search.bounds[row] = bound
        search.nodes[row] += count
        search.solved[row] = bound <= limit and estimates[depth] == 0
