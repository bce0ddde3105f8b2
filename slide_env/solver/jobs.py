"""How `solve` spends its effort: on a proof first, and then on beam searches where that fails.

`guided` is imported late, because boards that are proven from a table do without numba.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from slide_env._utils.threads import CORES, Clock, Flag, spread
from slide_env.board import Board
from slide_env.goals import Goal
from slide_env.rules import Action, Tiles
from slide_env.solution import Solution
from slide_env.solver.proving import BUDGET, GLANCE, prove
from slide_env.solver.search import Search

Group = list[tuple[int, Board]]  # boards of one size, each with its index


class Job:
    """Boards of one size. Each one's best solution so far is in `solutions`, under its index."""

    def __init__(self, solutions: dict[int, Any], group: Group, tiles: Tiles, goal: Goal) -> None:
        self.goal, self.search = goal.standard, Search.of(goal.to_standard.tiles(tiles))
        self._solutions, self._group, self._lock = solutions, group, threading.Lock()
        self._actions = [Action(move) for move in goal.from_standard.actions.tolist()]
        self._end, self._manhattan = None if goal.is_default else goal.board, goal.manhattan(tiles)

    def open_rows(self) -> list[int]:
        rows = np.flatnonzero(~self.search.solved).tolist()
        return [row for row in rows if not ((best := self._best(row)) and best.optimal)]

    def prove(self, budget: int, clock: Clock) -> None:
        if not (rows := self.open_rows()):
            return
        try:
            prove(self.search, self.goal, budget, clock)
        finally:
            for row in rows:
                if self.search.solved[row]:
                    self._keep(row, self.search.solution(row))
                elif self._best(row):
                    self._keep(row, None)  # its lower bound may have risen

    def attempt(self, method: Callable[..., Any], row: int, stop: Flag) -> None:
        """Call one of the functions of `guided`."""
        if (best := self._best(row)) and best.optimal:
            return
        moves, nodes = method(self.search.boards[row], self.goal, stop)
        if not stop[0]:
            with self._lock:
                self.search.nodes[row] += nodes
                best = self._best(row)
                self._keep(row, None if best and len(best.moves) < len(moves) else moves)

    def _best(self, row: int) -> Any:
        return self._solutions.get(self._group[row][0])

    def _keep(self, row: int, moves: list[int] | None) -> None:
        """Store these moves, or with None the same as before, and the latest figures."""
        (index, board), nodes = self._group[row], self.search.nodes.item(row)
        written = self._best(row).moves if moves is None else [self._actions[m] for m in moves]
        least = max(self.search.bounds.item(row), self._manhattan.item(row))
        self._solutions[index] = Solution(
            written, True, len(written) == least, nodes, board, goal=self._end, lower_bound=least
        )


def solve_jobs(jobs: list[Job], clock: Clock) -> None:
    """The searches come in one order, whatever the limit, so more time is never worse."""
    is_timed = clock.left < math.inf  # then each board needs some solution before the long proofs
    for job in jobs:
        job.prove(GLANCE if is_timed else BUDGET, clock)  # an always optimal size has no budget
    if not any(job.open_rows() for job in jobs):
        return
    from slide_env.solver import guided

    for job in jobs:
        spread(partial(job.attempt, guided.quickly), job.open_rows(), Clock())
    for job in jobs:
        if is_timed:
            job.prove(BUDGET, clock)
        spread(partial(job.attempt, guided.carefully), job.open_rows(), clock)
    if not is_timed or clock.left <= 0:
        return

    # The width doubles once every core has had a search. The cheapest searches come first.
    rows = [(job, row) for job in jobs for row in job.open_rows()]
    growth, memory = 2 ** min(len(rows) / CORES, 1), guided.memory_a_core()
    searches = [
        (width * len(job.goal.tiles), job, partial(guided.carefully, width=width), row)
        for job, row in rows
        for width in guided.widths(job.search.boards[row], job.goal, growth, memory)
    ]
    searches.sort(key=lambda search: search[0])
    spread(lambda search, stop: search[1].attempt(*search[2:], stop), searches, clock)
