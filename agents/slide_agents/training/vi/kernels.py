"""The compiled part of a look-ahead."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.jit import kernel

Array: TypeAlias = NDArray[Any]


@kernel
def expand(
    tiles: Array,
    masks: Array,
    sources: Array,
    goal: Array,
    potential: Array,
    children: Array,
    costs: Array,
) -> tuple[Array, Array]:
    """Fill in the allowed moves' costs, and their successors other than the goal.

    Gives those successors, and the flat place in `costs` of each. A move costs 1, less the fall in
    the potential.
    """
    cells, count = tiles.shape[1], 0
    places = np.empty(len(children), np.int64)
    for board in range(len(tiles)):
        blank = misplaced = 0
        for cell in range(cells):
            blank += cell * (tiles[board, cell] == 0)
            misplaced += tiles[board, cell] != goal[cell]
        for move in range(4):
            costs[board, move] = np.inf
            if not masks[board, move]:
                continue
            source = sources[blank, move]
            tile = tiles[board, source]
            costs[board, move] = 1 + potential[tile, blank] - potential[tile, source]
            if misplaced == 2 and tile == goal[blank] and goal[source] == 0:
                continue
            for cell in range(cells):
                children[count, cell] = tiles[board, cell]
            children[count, blank], children[count, source] = tile, 0
            places[count] = 4 * board + move
            count += 1
    return children[:count], places[:count]
