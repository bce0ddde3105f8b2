"""Optimal search on many boards: which method to run, for how long, and on which cores.

Every method finds the same solution: the first shortest one in the order U, D, L, R. Every goal
here is a standard one. The kernels are imported late, because small boards do without numba.
"""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.threads import CORES, Clock, Flag, spread
from slide_env.arrays import moved
from slide_env.goals import Goal
from slide_env.rules import NO_MOVE, Shape, Size, Tiles, as_shape
from slide_env.solver import cache, tables

BUDGET = 8_000_000  # the nodes that a large board may take before it counts as too deep
GLANCE = 20_000  # and those that every large board of a crowd gets first
NO_BUDGET = 1 << 62
_BEFORE_LOADING, _BEFORE_BUILDING = 400_000, 8_000_000  # nodes spent to do without the databases
_ONE_CORE = 1_000_000  # a board that takes more nodes is split over the cores
_SPLIT_DEPTH = 8
_WITH_DATABASES = {(4, 4), (3, 4), (4, 3), (2, 6), (6, 2)}


class Search(NamedTuple):
    """N boards, and what is known of their solutions. An interrupted search keeps what it found."""

    boards: Tiles
    last_moves: NDArray[np.uint8]  # a solution must not begin by undoing this move
    solved: NDArray[np.bool_]
    bounds: NDArray[np.int64]  # no solution is shorter; where solved, the length of the solution
    nodes: NDArray[np.int64]
    moves: NDArray[np.uint8]  # (N, limit): no longer solution is looked for

    @classmethod
    def of(cls, boards: Tiles, limit: int = 200) -> "Search":
        last_moves, solved = np.full(len(boards), NO_MOVE, np.uint8), np.zeros(len(boards), bool)
        bounds, nodes = np.zeros((2, len(boards)), np.int64)
        moves = np.zeros((len(boards), limit), np.uint8)
        return cls(np.array(boards, np.uint8, order="C"), last_moves, solved, bounds, nodes, moves)

    def open_rows(self) -> NDArray[np.intp]:
        """The unsolved boards that may still have a solution within the limit."""
        return np.flatnonzero(~self.solved & (self.bounds <= self.moves.shape[1]))

    def solution(self, row: int) -> list[int]:
        return list(self.moves[row, : self.bounds[row]].tobytes())


Kernel = Callable[[Search, NDArray[np.intp], int, Flag], None]
"""Searches some rows, from their bounds on. It gives up on a board after a budget of nodes."""


def is_always_optimal(size: Size) -> bool:
    """Whether `solve` is optimal on every board of this size: up to 12 cells, and 4x4."""
    return tables.has_table(size) or as_shape(size) in _WITH_DATABASES


def prove(search: Search, goal: Goal, budget: int = BUDGET, clock: Clock | None = None) -> Search:
    """Solve the open boards. `budget` applies only to sizes that are not always optimal."""
    clock = clock or Clock()
    if len(goal.tiles) <= tables.MAX_CELLS:
        search.bounds[:] = tables.descend(search.boards, goal, search.moves)
        search.nodes[:], search.solved[:] = search.bounds + 1, True
        return search
    from slide_env.solver import pattern_search, patterns, short_search

    without_databases = partial(short_search.run, short_search.tables_for(goal))
    if goal.shape not in _WITH_DATABASES:
        return run_each(without_databases, search, budget, clock)
    name = patterns.table_name(goal)
    if name not in cache.loaded and clock.left > 0:  # shallow boards need not wait for them
        nodes = _BEFORE_LOADING if os.access(cache.table_path(name), os.R_OK) else _BEFORE_BUILDING
        run_each(without_databases, search, nodes // (len(search.boards) + 1) + 1, Clock())
    if clock.left > 0 and len(search.open_rows()):
        kernel = partial(pattern_search.run, patterns.databases(goal))
        for row in run_each(kernel, search, _ONE_CORE, clock).open_rows().tolist():
            if clock.left > 0:
                _split(kernel, search, row, goal.shape, clock)
    return search


def run_each(kernel: Kernel, search: Search, budget: int, clock: Clock) -> Search:
    """Give each open board to one core."""
    rows, never = search.open_rows(), np.zeros(1, np.uint8)
    if len(rows) <= 1 and clock.left == math.inf:  # its budget or limit keeps a lone board short
        kernel(search, rows, budget, never)
    elif clock.left > 0:
        kernel(search, rows[:0], budget, never)  # compiles it before the clock runs
        size = min(64, len(rows) // (32 * CORES) + 1)
        jobs = [rows[start : start + size] for start in range(0, len(rows), size)]
        spread(lambda job, stop: kernel(search, job, budget, stop), jobs, clock)
    return search


def _split(kernel: Kernel, search: Search, row: int, shape: Shape, clock: Clock) -> None:
    """Search one board on every core: each round of IDA* is shared out by the first few moves."""
    boards, openings = search.boards[row][None], search.last_moves[row].reshape(1, 1)
    for _ in range(_SPLIT_DEPTH):
        at, moves = rules.move_masks(shape, True)[boards.argmin(axis=1), openings[:, -1]].nonzero()
        boards = moved(boards[at], moves, shape)
        openings = np.column_stack([openings[at], moves.astype(np.uint8)])

    def work(at: int, stop: Flag) -> None:
        kernel(branches, np.array([at], np.intp), NO_BUDGET, stop)
        if branches.solved[(branches.bounds <= left).argmax()]:  # all before it are ruled out
            stop[0] = True

    while search.bounds[row] <= search.moves.shape[1]:
        left = int(search.bounds[row]) - _SPLIT_DEPTH
        branches = Search.of(boards, left)
        branches.last_moves[:], branches.bounds[:] = openings[:, -1], left
        spread(work, range(len(boards)), clock)
        # The first branch that is not ruled out either holds the solution or ran out of time.
        first = np.append(branches.bounds <= left, True).argmax()
        search.nodes[row] += branches.nodes[: first + 1].sum()
        if branches.solved.any():
            best = int(branches.solved.argmax())
            search.moves[row, : search.bounds[row]] = [*openings[best, 1:], *branches.moves[best]]
            search.solved[row] = True
        if first < len(boards):
            return
        search.bounds[row] += 2
