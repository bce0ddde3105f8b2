"""Scoring a solver: its moves are replayed, and what it claims for them is not read."""

import contextlib
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from slide_agents.search.greedy import Attempts
from slide_env import Board, Solution, rules
from slide_env._utils.checks import refuse
from slide_env.goals import Goal
from slide_env.replies import read_moves
from slide_env.rules import Shape, Tiles
from slide_env.solver import has_table


def solver_batch(shape: Shape) -> int:
    """About as many boards as our solver does between two reports of progress."""
    return 16_384 if has_table(shape) else 128 if math.prod(shape) <= 16 else 8


def play_solver(
    solve_all: Callable[[list[Board]], Iterable[Any]], goal: Goal, tiles: Tiles
) -> Attempts:
    """A board is solved if every move is valid and the last one ends on the goal."""
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]
    solutions = [_as_solution(answer) for answer in solve_all(boards)]
    lengths = np.array([len(solution.moves) for solution in solutions])
    moves = np.zeros((len(tiles), lengths.max()), np.uint8)
    solved = np.zeros(len(tiles), np.bool_)
    sources = rules.source_cells(goal.shape).tolist()
    for index, (board, solution) in enumerate(zip(tiles.tolist(), solutions, strict=True)):
        moves[index, : lengths[index]] = np.frombuffer(bytes(solution.moves), np.uint8)
        blank = board.index(0)
        for move in solution.moves:
            source = sources[blank][move]
            if source < 0:
                break
            board[blank], board[source], blank = board[source], 0, source
        else:
            solved[index] = tuple(board) == goal.board.tiles
    nodes = np.array([solution.nodes for solution in solutions])
    return Attempts(moves, lengths, solved, np.zeros_like(solved), nodes, goal)


def _as_solution(answer: Any) -> Solution:
    if isinstance(answer, Solution):
        return answer
    if isinstance(answer, str):
        with contextlib.suppress(ValueError):
            return Solution(read_moves(answer))
        answer = None
    if answer is not None and not isinstance(answer, Iterable):
        raise refuse("the solver's answer", "a Solution, its moves, or None for giving up", answer)
    return Solution(() if answer is None else answer)
