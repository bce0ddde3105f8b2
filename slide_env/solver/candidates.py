"""Random boards that may be at a wanted distance from the goal. `exact.py` keeps those that are."""

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.jit import inline, kernel
from slide_env.rules import NO_MOVE, Tiles


@kernel
def walks(
    goal: Tiles,
    sources: NDArray[np.int16],
    choices: NDArray[np.uint8],
    depth: int,
    streams: NDArray[np.uint64],
    rows: NDArray[np.intp],
) -> Tiles:
    """The end of a random walk from the goal, for each stream in `rows`. No move is undone."""
    boards = np.empty((len(rows), len(goal)), np.uint8)
    for index, row in enumerate(rows):
        tiles, blank, move = boards[index], goal.argmin(), NO_MOVE
        tiles[:] = goal
        for _ in range(depth):
            move = choices[blank, move, 1 + _below(choices[blank, move, 0], streams, row)]
            source = sources[blank, move]
            tiles[blank], tiles[source] = tiles[source], 0
            blank = source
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
                other = _below(cell + 1, streams, row)
                tiles[cell], tiles[other] = tiles[other], tiles[cell]
                swaps += other != cell
                manhattan += distances[tiles[cell], cell]
            is_possible = manhattan <= depth and swaps % 2 == manhattan % 2 == depth % 2
    return boards


@inline
def _below(count: int, streams: NDArray[np.uint64], row: int) -> int:
    """`SplitMix64.below`. numba's cache would not notice a change to a copy in another file."""
    streams[row] += np.uint64(0x9E3779B97F4A7C15)
    z = streams[row]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(32)) * count >> 32)
