"""The walks and the gradient of the `local` network. Values here are counted in detours."""

from typing import Any

import numpy as np
from numpy import uint64 as index

from slide_env._utils.jit import inline, kernel
from slide_env.compiled import below
from slide_env.env.kernels import BLANK, LAST, MANHATTAN, STEPS, Group
from slide_env.solver.local import estimate
from slide_env.solver.local.estimate import DETOUR, UNIT, Array, Weights
from slide_env.solver.local.layout import BIASES, OUTPUT_SCALE, Layout
from slide_env.solver.local.vectors import accumulate, load, relu, where_positive

_LARGEST_ERROR = 10.0
_FAR = 0.4  # a board with this many detours to go for each cell counts half: its target is unsure


@kernel
def walk(
    layout: Layout, weights: Weights, boards: Group, envs: Array, rules: Group, rollout: Group
) -> None:
    """Walk each of `envs` to the end of the rollout or of its episode, and fill `[env, step]`.

    A board's error is the least among its moves, the undo included. The move that the walk took
    also brings a share of the error that was found after it, so a good walk is believed at once,
    while a bad one costs no more than the second best move.
    """
    (tiles, state, streams), (goal, max_steps, temperature, share) = boards, rules
    seen, targets = rollout
    node = np.empty(estimate.node_size(layout), np.uint8)
    sums = np.empty((max(len(layout.members), 9), weights.table.shape[1]), np.int16)
    values, taken, others = np.empty((3, targets.shape[1]))
    after, totals = np.empty(4, np.int64), np.empty(4)
    at_goal = estimate.whole_sum(layout, weights, node, goal, sums)
    for env in envs:
        value = estimate.whole_sum(layout, weights, node, tiles[env], sums) - at_goal
        blank, manhattan = np.int64(state[BLANK, env]), np.int64(state[MANHATTAN, env])
        last, steps, before = int(state[LAST, env]), 0, 0
        while manhattan and steps < min(len(values), max_steps - state[STEPS, env]):
            for cell in range(tiles.shape[1]):
                seen[env, steps, cell] = estimate.tile_at(layout, node, cell)
            estimate.prepare(layout, weights, node, blank, sums)
            chosen, least = 0, np.inf
            for move in range(4):
                source, totals[move] = layout.sources[blank, move], np.inf
                if source < 0:
                    continue
                if move ^ 1 == last and steps:
                    after[move] = before
                else:
                    after[move] = value + estimate.change(layout, weights, node, blank, move, sums)
                totals[move] = (
                    estimate.is_detour(layout, node, blank, source) + after[move] / DETOUR
                )
                if move ^ 1 != last:  # the least total after Gumbel noise is a softmax's draw
                    streams[env], draw = below(streams[env], 1 << 24)
                    noisy = totals[move] + temperature * np.log(-np.log((draw + 0.5) / (1 << 24)))
                    chosen, least = (move, noisy) if noisy < least else (chosen, least)
            values[steps], taken[steps], totals[chosen] = value / DETOUR, totals[chosen], np.inf
            others[steps] = min(totals[0], totals[1], totals[2], totals[3])
            source = layout.sources[blank, chosen]
            manhattan += 2 * estimate.is_detour(layout, node, blank, source) - 1
            estimate.slide(layout, node, blank, source)
            blank, last, steps, before, value = source, chosen, steps + 1, value, after[chosen]

        error = 0.0
        for step in range(steps - 1, -1, -1):
            targets[env, step] = min(taken[step] + share * error, others[step])
            error = targets[env, step] - values[step]
        for cell in range(tiles.shape[1]):
            tiles[env, cell] = estimate.tile_at(layout, node, cell)
        state[BLANK, env], state[MANHATTAN, env], state[LAST, env] = blank, manhattan, last
        state[STEPS, env] += steps


@kernel
def add_gradient(
    layout: Layout, weights: Weights, goal: Array, samples: Group, rows: Array, gradient: Group
) -> float:
    """Return the sum of the weighted squared errors of `rows`, and add half of its gradient."""
    (tiles, targets), (table, numbers) = samples, gradient
    node, solved = np.empty((2, estimate.node_size(layout)), np.uint8)
    sums, solved_sums = np.empty((2, len(layout.members), table.shape[1]), np.int16)
    at_goal = estimate.whole_sum(layout, weights, solved, goal, solved_sums)
    # Every estimate has the goal's sum taken off. So a window that is as at the goal cancels out.
    loss, slopes, window_slopes = 0.0, 0.0, np.zeros(len(layout.members))
    for row in rows:
        if np.isnan(targets[row]):
            continue
        value = (estimate.whole_sum(layout, weights, node, tiles[row], sums) - at_goal) / DETOUR
        error, weight = value - targets[row], 1 / (1 + max(targets[row], 0) / (_FAR * len(goal)))
        slope = weight * min(max(error, -_LARGEST_ERROR), _LARGEST_ERROR)
        loss, slopes = loss + slope * error, slopes + slope
        _add_numbers(layout, node, slope, numbers)
        for window in range(index(len(layout.members))):
            differs = 0
            for slot in range(9):
                differs |= node[layout.members[window, slot]] ^ solved[layout.members[window, slot]]
            if differs:
                window_slopes[window] += slope
                _add_window(layout, weights, node, sums, window, slope, table)
    _add_numbers(layout, solved, -slopes, numbers)
    for window in range(index(len(layout.members))):
        _add_window(layout, weights, solved, solved_sums, window, -window_slopes[window], table)
    return loss


@inline
def _add_window(
    layout: Layout, weights: Weights, node: Array, sums: Array, window: Any, slope: Any, to: Array
) -> None:
    factor, kind = np.float32(slope * OUTPUT_SCALE / UNIT), int(window >= len(layout.codes))
    units, place = load(sums, window, weights.blocks), layout.places[window]
    accumulate(to, place, relu(units), factor)
    back = where_positive(units, load(weights.table, place, weights.blocks))
    accumulate(to, BIASES + place, back, factor)
    accumulate(to, estimate.excess_row(layout, node, kind, window), back, factor)
    for slot in range(9):
        code = node[layout.members[window, slot]]
        accumulate(to, estimate.feature_row(kind, slot, code), back, factor)


@inline
def _add_numbers(layout: Layout, node: Array, slope: Any, to: Array) -> None:
    blank = 0
    for cell in range(len(layout.codes)):
        tile = estimate.tile_at(layout, node, cell)
        to[layout.offsets[tile, cell]] += slope
        blank = blank if tile else cell
    for axis in range(2):
        to[estimate.reach_number(layout, node, axis, blank)] += slope
        for line in range(layout.shape[axis]):
            to[estimate.conflict_number(layout, node, axis, line)] += slope
