"""Scoring a solver: its moves are replayed, and what it claims for them is not read."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from slide_agents.search.greedy import Attempts
from slide_env import Board, Solution, rules
from slide_env.goals import Goal
from slide_env.rules import Shape, Tiles
from slide_env.solver import has_table
from slide_env.text import verify
from slide_env.text.replies import read_moves

UNREADABLE = "unreadable: "
"""How the reason starts where a reply was not moves."""


def solver_batch(shape: Shape) -> int:
    """About as many boards as our solver does between two reports of progress."""
    return 16_384 if has_table(shape) else 128 if math.prod(shape) <= 16 else 8


def play_solver(
    solve_all: Callable[[list[Board]], Iterable[Any]], goal: Goal, tiles: Tiles
) -> Attempts:
    """A board is solved if every move is valid and the last one ends on the goal."""
    boards = [Board._unchecked(row, goal.shape) for row in tiles.tolist()]
    solutions, faults = zip(*map(_read, solve_all(boards)), strict=True)
    lengths = np.array([len(solution.moves) for solution in solutions])
    moves = np.zeros((len(tiles), lengths.max()), np.uint8)
    solved, reasons = np.zeros(len(tiles), np.bool_), {}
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
        if not solved[index]:
            reply = f"<answer>{solution}</answer>"
            reasons[index] = faults[index] or verify(boards[index], reply, goal).reason
    nodes = np.array([solution.nodes for solution in solutions])
    return Attempts(moves, lengths, solved, np.zeros_like(solved), nodes, goal, reasons)


def _read(answer: Any) -> tuple[Solution, str]:
    """The moves of any answer, and the reason if it is a failure before they are played."""
    if answer is None:
        return Solution(()), "gave up"
    if isinstance(answer, Solution):
        return answer, "gave up" * (not answer.solved)
    if not isinstance(answer, str | Mapping):
        if not isinstance(answer, Iterable) or getattr(answer, "ndim", 1) == 0:
            return Solution(()), f"{UNREADABLE}the reply is {reprlib.repr(answer)}, not moves"
        answer = list(answer)  # an error in a generator is the solver's own, and not a reply
        if answer and all(isinstance(word, str) for word in answer):
            answer = " ".join(answer)
    are_actions = isinstance(answer, list) and not (answer and isinstance(answer[-1], Mapping))
    try:
        return Solution(answer if are_actions else read_moves(answer)), ""
    except ValueError as error:
        return Solution(()), f"{UNREADABLE}{error}"
