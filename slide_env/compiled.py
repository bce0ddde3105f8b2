"""The random stream, the scrambles and the moves, compiled for the batch and the solver.

Nothing here checks a value. `tiles[env]` is one board of many. Unsigned indices spare numba its
test for negative ones.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from slide_env import rng
from slide_env._utils.jit import inline, kernel
from slide_env.rules import NO_MOVE, Shape
from slide_env.scrambling import FACES, rolls

Array: TypeAlias = NDArray[Any]

_ROUTE_BITS = 6
_mix = inline(rng.mix)


@lru_cache(maxsize=16)
def walk_routes(shape: Shape, home: int) -> NDArray[np.uint16]:
    """`scrambling.rolls` as a table in which each move of a walk is one look-up.

    A route stands for a blank and a last move, as `blank << 6 | last * 12`. The table holds the
    next route at `route + face`, and ends with the route that a walk starts on: the blank's `home`.
    """
    moves, blanks = np.reshape(rolls(shape), (shape[0] * shape[1], -1, 2)).transpose(2, 0, 1)
    routes = np.zeros((len(moves), 1 << _ROUTE_BITS), np.uint16)
    routes[:, : moves.shape[1]] = blanks << _ROUTE_BITS | moves * FACES
    routes[-1, -1] = home << _ROUTE_BITS | NO_MOVE * FACES
    return routes.ravel()


@inline
def below(stream: Any, count: Any) -> tuple[Any, Any]:
    """`rng.SplitMix64.below`: the stream's next state, and the number drawn."""
    stream += np.uint64(rng.STRIDE)
    return stream, np.int64(((_mix(stream) >> 32) * np.uint64(count)) >> 32)


@inline
def _is_goal(tiles: Array, env: Any, goal: Array) -> bool:
    for cell in range(tiles.shape[1] - 1):  # noqa: SIM110 (numba has no generator expressions)
        if tiles[env, cell] != goal[cell]:
            return False
    return True


@inline
def _set_goal(tiles: Array, env: Any, goal: Array) -> None:
    for cell in range(index(tiles.shape[1])):
        tiles[env, cell] = goal[cell]


@inline
def walk(
    tiles: Array, env: Any, goal: Array, depth: int, stream: Any, routes: Array, goes_on: bool
) -> Any:
    """`scrambling.walk`. Unless it `goes_on`, it may end on the goal. Returns the stream."""
    _set_goal(tiles, env, goal)
    route = index(routes[-1])
    blank = route >> index(_ROUTE_BITS)
    while depth > 0 or (goes_on and _is_goal(tiles, env, goal)):
        stream, face = below(stream, FACES)
        route = index(routes[route + index(face)])
        source = route >> index(_ROUTE_BITS)
        tiles[env, blank] = tiles[env, source]
        tiles[env, source] = 0
        blank = source
        depth -= 1
    return stream


@inline
def _shuffle(tiles: Array, env: Any, stream: Any, first: int) -> tuple[Any, int]:
    """Draw a tile for each cell down to `first`. Returns the stream and the number of swaps."""
    swaps = 0
    for cell in range(tiles.shape[1] - 1, first - 1, -1):
        stream, other = below(stream, cell + 1)
        one, two = index(cell), index(other)
        tiles[env, one], tiles[env, two] = tiles[env, two], tiles[env, one]
        swaps += other != cell
    return stream, swaps


@inline
def uniform(tiles: Array, env: Any, goal: Array, cols: int, stream: Any, routes: Array) -> Any:
    """`scrambling.uniform`. Returns the stream."""
    cells, home = tiles.shape[1], np.int64(routes[-1]) >> _ROUTE_BITS
    _set_goal(tiles, env, goal)
    while _is_goal(tiles, env, goal):
        stream, swaps = _shuffle(tiles, env, stream, 1)
        parity = swaps + home // cols + home % cols
        for cell in range(cells):
            if tiles[env, cell] == 0:
                parity += cell // cols + cell % cols
        if parity % 2:
            for cell in range(cells):
                if 1 <= tiles[env, cell] <= 2:
                    tiles[env, cell] = 3 - tiles[env, cell]
    return stream


@kernel
def walks(goal: Array, routes: Array, depth: int, streams: Array, rows: Array) -> Array:
    """The end of a walk of `depth` moves, for each stream in `rows`."""
    boards = np.empty((len(rows), len(goal)), np.uint8)
    for env, row in enumerate(rows):
        streams[row] = walk(boards, env, goal, depth, streams[row], routes, False)
    return boards


@kernel
def shuffles(goal: Array, distances: Array, depth: int, streams: Array, rows: Array) -> Array:
    """A board for each stream in `rows`, drawn evenly from those that `depth` moves might solve.

    A move swaps two cells and changes the Manhattan distance by one. So the number of swaps and the
    Manhattan distance both have the parity of `depth`, which also makes the board solvable.
    """
    boards = np.empty((len(rows), len(goal)), np.uint8)
    for env, row in enumerate(rows):
        is_possible = False
        while not is_possible:
            _set_goal(boards, env, goal)
            streams[row], swaps = _shuffle(boards, env, streams[row], 0)
            manhattan = 0
            for cell in range(len(goal)):
                manhattan += distances[boards[env, cell], cell]
            is_possible = manhattan <= depth and swaps % 2 == manhattan % 2 == depth % 2
    return boards


@kernel
def expand(tiles: Array, sources: Array, boards: Array, valid: Array) -> bool:
    """Fill `boards[N, 4, cells]` and `valid[N, 4]`. Return False if a board repeats a tile."""
    cells = tiles.shape[1]
    last_seen_in = np.full(cells, -1)
    for row in range(len(tiles)):
        blank = 0
        for cell in range(cells):
            tile = tiles[row, cell]
            if last_seen_in[tile] == row:
                return False
            last_seen_in[tile] = row
            blank += cell * (tile == 0)
        for action in range(4):
            for cell in range(cells):
                boards[row, action, cell] = tiles[row, cell]
            source = sources[blank, action]
            valid[row, action] = source >= 0
            if source >= 0:
                boards[row, action, blank], boards[row, action, source] = tiles[row, source], 0
    return True
