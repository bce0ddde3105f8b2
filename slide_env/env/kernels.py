"""The compiled loops behind `Batch`. They check nothing, and read the rules from tables.

`boards` holds `tiles`, `state` and `streams`: `uint8[N, cells]`, `int32[FIELDS, N]`, `uint64[N]`.
Unsigned indices spare numba its test for negative ones.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy import uint64 as index

from slide_env._utils.jit import kernel
from slide_env.compiled import Array, below, uniform, walk

Group: TypeAlias = tuple[Any, ...]

BLANK, LAST, STEPS, MANHATTAN, DEPTH, PICTURE = range(6)
FIELDS = 6


@kernel
def draw(boards: Group, envs: Array, starts: Group, goal: Array, cols: int, routes: Array) -> None:
    """`Starts.draw` for each of `envs`. The caller makes the boards that a pool does not list."""
    (tiles, state, streams), (low, high, pool, offsets) = boards, starts
    for number in envs:
        env = index(number)
        stream, depth = streams[env], low
        if high > low:
            stream, extra = below(stream, high - low + 1)
            depth += extra
        if depth - low + 1 < len(offsets):
            first = offsets[depth - low]
            stream, row = below(stream, offsets[depth - low + 1] - first)
            for cell in range(tiles.shape[1]):
                tiles[env, cell] = pool[first + row, cell]
        elif depth == 0:
            stream = uniform(tiles, env, goal, cols, stream, routes)
        elif len(offsets) == 0:
            stream = walk(tiles, env, goal, depth, stream, routes, True)
        streams[env], state[DEPTH, env] = stream, depth


@kernel
def begin(boards: Group, envs: Array, distances: Array, no_move: int, pictures: int) -> None:
    """Start an episode on the board that each of `envs` now holds."""
    tiles, state, streams = boards
    for number in envs:
        env, manhattan = index(number), 0
        for cell in range(tiles.shape[1]):
            manhattan += distances[tiles[env, cell], cell]
            if tiles[env, cell] == 0:
                state[BLANK, env] = cell
        state[LAST, env], state[STEPS, env], state[MANHATTAN, env] = no_move, 0, manhattan
        if pictures > 1:
            streams[env], state[PICTURE, env] = below(streams[env], pictures)


@kernel
def step(boards: Group, actions: Array, rules: Group, rewards: Array, flags: Array) -> None:
    """Move every board, and fill `rewards[N]` and `flags[(solved, truncated, invalid), N]`."""
    tiles, state, _ = boards
    sources, distances, max_steps, each_step, on_solving, invalid_penalty = rules[:6]
    farthest, potential, blank_distances = rules[6:]
    blanks, lasts, steps, manhattans = state[BLANK], state[LAST], state[STEPS], state[MANHATTAN]
    solved, truncated, invalid = flags[0], flags[1], flags[2]
    count, cells = index(tiles.shape[0]), index(tiles.shape[1])
    tiles, sources = tiles.ravel(), sources.ravel()
    distances, potential = distances.ravel(), potential.ravel()
    for env in range(count):
        blank = index(blanks[env])
        target = sources[blank * index(4) + index(actions[env])]
        invalid[env] = target < 0
        # An invalid move swaps the blank with itself: random play would mispredict a branch.
        source = index(target + (target < 0) * (blanks[env] + 1))
        tile = tiles[env * cells + source]
        tiles[env * cells + blank] = tile
        tiles[env * cells + source] = 0
        blanks[env] = source
        before, after = tile * cells + source, tile * cells + blank
        manhattans[env] += distances[after] - distances[before]
        rewards[env] = potential[before] - potential[after]
    # What needs no table has loops of its own, which compile to SIMD.
    for env in range(count):
        lasts[env] += (np.int32(actions[env]) - lasts[env]) * (not invalid[env])
    for env in range(count):
        steps[env] += 1
        solved[env] = manhattans[env] == 0
        truncated[env] = (steps[env] >= max_steps) & (manhattans[env] != 0)
    for env in range(count):
        rewards[env] += each_step - invalid[env] * invalid_penalty + solved[env] * on_solving
    if farthest:
        for env in range(count):
            away = manhattans[env] + blank_distances[index(blanks[env])]
            rewards[env] -= (not invalid[env]) * away / farthest


@kernel
def look_up_masks(state: Array, table: Array, masks: Array) -> None:
    """Fill `masks[N]` from `table[blank, last move]`, with four bools in each element."""
    blanks, lasts = state[BLANK], state[LAST]
    for env in range(index(len(masks))):
        masks[env] = table[index(blanks[env]), index(lasts[env])]
