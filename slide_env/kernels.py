"""The compiled loops behind `Batch`. They check nothing, and read the rules from tables.

`tiles` is `uint8[N, cells]`, `state` is `int32[FIELDS, N]`, and `streams` is `uint64[N]`.
Unsigned indices spare numba its test for negative ones.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from slide_env.jit import inline, kernel

Array: TypeAlias = NDArray[Any]

BLANK, LAST, STEPS, MANHATTAN, DEPTH, PICTURE = range(6)
FIELDS = 6


@inline
def _below(stream: Any, count: Any) -> tuple[Any, Any]:
    """`rng.SplitMix64.below`: the stream's next state, and the number drawn."""
    stream += np.uint64(0x9E3779B97F4A7C15)
    z = (stream ^ (stream >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return stream, np.int64(((z >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@inline
def _is_goal(tiles: Array, env: Any) -> bool:
    for cell in range(tiles.shape[1] - 1):  # noqa: SIM110 (numba has no generator expressions)
        if tiles[env, cell] != cell + 1:
            return False
    return True


@inline
def _set_goal(tiles: Array, env: Any) -> None:
    for cell in range(tiles.shape[1]):
        tiles[env, cell] = cell + 1
    tiles[env, tiles.shape[1] - 1] = 0


@inline
def _walk(tiles: Array, env: Any, depth: int, stream: Any, moves: Array, sources: Array) -> Any:
    _set_goal(tiles, env)
    blank, move = index(tiles.shape[1] - 1), index(moves.shape[1] - 1)
    while depth > 0 or _is_goal(tiles, env):
        stream, choice = _below(stream, moves[blank, move, 0])
        move = index(moves[blank, move, index(1 + choice)])
        source = index(sources[blank, move])
        tiles[env, blank] = tiles[env, source]
        tiles[env, source] = 0
        blank = source
        depth -= 1
    return stream


@inline
def _shuffle(tiles: Array, env: Any, cols: int, stream: Any) -> Any:
    cells = tiles.shape[1]
    _set_goal(tiles, env)
    while _is_goal(tiles, env):
        parity = cells // cols + cols
        for cell in range(cells - 1, 0, -1):
            stream, other = _below(stream, cell + 1)
            tiles[env, cell], tiles[env, other] = tiles[env, other], tiles[env, cell]
            parity += other != cell
        for cell in range(cells):
            if tiles[env, cell] == 0:
                parity += cell // cols + cell % cols
        if parity % 2:
            for cell in range(cells):
                if 1 <= tiles[env, cell] <= 2:
                    tiles[env, cell] = 3 - tiles[env, cell]
    return stream


@kernel
def draw(
    tiles: Array,
    state: Array,
    streams: Array,
    envs: Array,
    low: int,
    high: int,
    pool: Array,
    offsets: Array,
    cols: int,
    moves: Array,
    sources: Array,
) -> None:
    """`Starts.draw` for each of `envs`."""
    for number in envs:
        env = index(number)
        stream, depth = streams[env], low
        if high > low:
            stream, extra = _below(stream, high - low + 1)
            depth += extra
        if len(pool):
            first = offsets[depth - low]
            stream, row = _below(stream, offsets[depth - low + 1] - first)
            for cell in range(tiles.shape[1]):
                tiles[env, cell] = pool[first + row, cell]
        elif depth:
            stream = _walk(tiles, env, depth, stream, moves, sources)
        else:
            stream = _shuffle(tiles, env, cols, stream)
        streams[env], state[DEPTH, env] = stream, depth


@kernel
def begin(
    tiles: Array,
    state: Array,
    streams: Array,
    envs: Array,
    distances: Array,
    no_move: int,
    pictures: int,
) -> None:
    """Start an episode on the board that each of `envs` now holds."""
    for number in envs:
        env, manhattan = index(number), 0
        for cell in range(tiles.shape[1]):
            manhattan += distances[tiles[env, cell], cell]
            if tiles[env, cell] == 0:
                state[BLANK, env] = cell
        state[LAST, env], state[STEPS, env], state[MANHATTAN, env] = no_move, 0, manhattan
        if pictures > 1:
            streams[env], state[PICTURE, env] = _below(streams[env], pictures)


@kernel
def step(
    tiles: Array,
    state: Array,
    actions: Array,
    sources: Array,
    distances: Array,
    each_step: float,
    on_solving: float,
    invalid_penalty: float,
    potential: Array,
    max_steps: int,
    rewards: Array,
    flags: Array,
) -> None:
    """Move every board, and fill `rewards[N]` and `flags[(solved, truncated, invalid), N]`."""
    for env in range(len(tiles)):
        blank, action = index(state[BLANK, env]), index(actions[env])
        # An invalid move swaps the blank with itself: random play would mispredict a branch.
        target = sources[blank, action]
        invalid = target < 0
        source = blank if invalid else index(target)
        tile = tiles[env, source]
        tiles[env, blank] = tile
        tiles[env, source] = 0
        manhattan = state[MANHATTAN, env] + distances[tile, blank] - distances[tile, source]
        steps = state[STEPS, env] + 1
        solved = manhattan == 0
        state[LAST, env] += (not invalid) * (np.int64(action) - state[LAST, env])
        state[BLANK, env], state[STEPS, env], state[MANHATTAN, env] = source, steps, manhattan
        fall = potential[tile, source] - potential[tile, blank]
        rewards[env] = each_step - invalid * invalid_penalty + fall + solved * on_solving
        flags[0, env], flags[1, env] = solved, (steps >= max_steps) & (not solved)
        flags[2, env] = invalid
