"""A search of many boards, and two ways to share it among the cores."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.threads import CORES, Clock, Flag, spread
from slide_env.arrays import moved
from slide_env.rules import NO_MOVE, Shape, Tiles

NO_BUDGET = 1 << 62
_SPLIT_DEPTH = 8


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


def split(kernel: Kernel, search: Search, row: int, shape: Shape, clock: Clock) -> None:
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
