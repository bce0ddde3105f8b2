"""IDA* with Manhattan distance and linear conflicts. It needs no table, and suits any size.

It can aim at any arrangement: a board is given as `homes`, the cell that each cell's tile must
reach, with BLANK for the blank.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env.goals import Goal
from slide_env.rules import Shape, Tiles

LONGEST = 200
"""The search is not tried on a board that needs more moves."""

BLANK = 255


def as_homes(tiles: Tiles, goal: Goal) -> Tiles:
    homes = goal.tiles.argsort().astype(np.uint8)
    homes[0] = BLANK
    return homes[tiles]


@cache
def tables(shape: Shape) -> tuple[Any, ...]:
    """The arguments that `search` takes first."""
    cells = np.arange(shape[0] * shape[1])
    coordinates = np.full((2, BLANK + 1), -1, np.int64)
    coordinates[:, cells] = np.divmod(cells, shape[1])
    return rules.source_cells(shape), coordinates, *shape


@kernel
def search(
    sources: NDArray[np.int16],
    coordinates: NDArray[np.int64],
    rows: int,
    cols: int,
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
    homes = np.empty(rows * cols, np.uint8)
    blanks = np.empty(LONGEST + 2, np.int64)
    estimates = np.empty(LONGEST + 2, np.int64)
    path = np.empty(LONGEST + 2, np.int64)  # [depth]: the move that led there

    def conflicts(axis: int, line: int) -> int:
        """How many tiles must step out of their own row (axis 0) or column to let the rest pass.

        They are the ones outside a longest rising run. Counting crossed pairs would overestimate.
        """
        first, stride, length = (line, cols, rows) if axis else (line * cols, 1, cols)
        ends = count = 0  # the last tile of the best run of each length, as a bit mask
        for step in range(length):
            home = homes[first + step * stride]
            if coordinates[axis, home] == line:
                own = 1 << coordinates[1 - axis, home]
                higher = ends & -own
                ends ^= own | higher & -higher
                count += higher != 0
        return count

    for board in range(len(boards)):
        estimate = 0
        for cell in range(rows * cols):
            homes[cell] = home = boards[board, cell]
            if home == BLANK:
                blanks[0] = cell
            else:
                for axis in range(2):
                    estimate += abs(coordinates[axis, home] - coordinates[axis, cell])
        for axis in range(2):
            for line in range(cols if axis else rows):
                estimate += 2 * conflicts(axis, line)
        estimates[0], path[0] = estimate, last_moves[board]

        bound, count = max(bounds[board], estimate), 1
        depth = move = 0
        while bound <= limit and estimates[depth] and count < budget and not stop[0]:
            blank = blanks[depth]
            if move == 4:
                if depth == 0:
                    bound, move = bound + 2, 0
                    continue
                move = path[depth] + 1
                depth -= 1
                homes[blank], homes[blanks[depth]] = homes[blanks[depth]], BLANK
                continue
            source = sources[blank, move]
            if source < 0 or move ^ 1 == path[depth]:
                move += 1
                continue
            count += 1
            home, axis = homes[source], move >> 1
            line = coordinates[axis, home]
            was, now = abs(coordinates[axis, source] - line), abs(coordinates[axis, blank] - line)
            estimate = estimates[depth] + now - was
            # Only the tile's own line can gain or lose a conflict, as it enters or leaves.
            if was == 0 or now == 0:
                estimate -= 2 * conflicts(axis, line)
            homes[blank], homes[source] = home, BLANK
            if was == 0 or now == 0:
                estimate += 2 * conflicts(axis, line)
            if depth + estimate < bound:
                depth += 1
                blanks[depth], estimates[depth], path[depth] = source, estimate, move
                move = 0
            else:
                homes[blank], homes[source] = BLANK, home
                move += 1
        if bound <= limit and estimates[depth] == 0:
            solved[board] = True
            for step in range(depth):
                moves[board, step] = path[step + 1]
        bounds[board] = bound
        nodes[board] += count
