"""Random boards that may be at a wanted distance from the goal. `exact.py` keeps those that are."""

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.jit import kernel
from slide_env.compiled import Array, below, walk
from slide_env.rules import Tiles


@kernel
def walks(goal: Tiles, routes: Array, depth: int, streams: Array, rows: Array) -> Tiles:
    """The end of a random walk from the goal, for each stream in `rows`. No move is undone."""
    boards = np.empty((len(rows), len(goal)), np.uint8)
    for index, row in enumerate(rows):
        streams[row] = walk(boards, index, goal, depth, streams[row], routes, False)
    return boards


@kernel
def shuffles(
    goal: Tiles,
    distances: NDArray[np.int16],
    depth: int,
    streams: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> Tiles:
    """A board for each stream in `rows`, drawn evenly from those that `depth` moves might solve.

    A move swaps two cells and changes the Manhattan distance by one. So the number of swaps and the
    Manhattan distance both have the parity of `depth`, which also makes the board solvable.
    """
    boards = np.empty((len(rows), len(goal)), np.uint8)
    for index, row in enumerate(rows):
        tiles, is_possible = boards[index], False
        while not is_possible:
            tiles[:] = goal
            swaps = manhattan = 0
            for cell in range(len(goal) - 1, -1, -1):
                streams[row], other = below(streams[row], cell + 1)
                tiles[cell], tiles[other] = tiles[other], tiles[cell]
                swaps += other != cell
                manhattan += distances[tiles[cell], cell]
            is_possible = manhattan <= depth and swaps % 2 == manhattan % 2 == depth % 2
    return boards
