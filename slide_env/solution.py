"""Solutions: what a solver or an agent returns, and the replay that checks a list of moves."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from slide_env._utils.checks import refuse
from slide_env.board import Board
from slide_env.goals import Goal, as_goal
from slide_env.markup import board_html, solution_html
from slide_env.rules import Action, as_action, source_lists

LETTERS = "UDLR"
INVALID = "is invalid"  # how the reason for an invalid move ends
NO_MOVES = "the answer holds no moves"


@dataclass(frozen=True, init=False)
class Solution:
    """The moves that were found for a board. `str()` gives them as letters, `"UDLR..."`.

    Attributes:
        moves: The actions, in order. Where `solved` is False, the moves tried before giving up.
        solved: Whether they reach the goal.
        optimal: Whether it is proven that no solution is shorter.
        nodes: How many boards the search looked at.
        board: The board that they start from, where known.
        goal: The goal that they are for. None is `1, 2, ..., 0`.
        lower_bound: It is proven that no solution has fewer moves. Where `optimal` is True, this
            is the length.
    """

    moves: tuple[Action, ...]
    solved: bool
    optimal: bool
    nodes: int
    board: Board | None
    goal: Board | None
    lower_bound: int = field(compare=False)

    def __init__(
        self,
        moves: Iterable[int] | str,
        solved: bool = True,
        optimal: bool = False,
        nodes: int = 0,
        board: Board | None = None,
        *,
        goal: Board | None = None,
        lower_bound: int | None = None,
    ) -> None:
        fits = isinstance(goal, Board) and goal.shape == (board or goal).shape
        if goal is not None and not fits:
            raise refuse("goal", "a Board of the board's size, from Board.goal, or None", goal)
        if isinstance(moves, str):
            if set(moves) - set(LETTERS):
                raise refuse("moves", "actions, or the letters U, D, L and R", moves)
            moves = [LETTERS.index(letter) for letter in moves]
        actions = tuple(m if type(m) is Action else as_action(m, "each move") for m in moves)
        goal = None if goal is None or goal.is_solved else goal
        vars(self).update(moves=actions, solved=bool(solved), optimal=bool(optimal))
        vars(self).update(nodes=int(nodes), board=board, goal=goal)
        if optimal:
            lower_bound = len(actions)
        elif lower_bound is None and isinstance(board, Board):
            lower_bound = int(as_goal(goal, board.shape).manhattan(np.array(board.tiles)))
        vars(self)["lower_bound"] = int(lower_bound or 0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        Solution.__init__(self, **state)  # it fills in what an older pickle lacks

    def __str__(self) -> str:
        return "".join(LETTERS[move] for move in self.moves)

    def __repr__(self) -> str:
        facts = f"solved={self.solved}, optimal={self.optimal}, nodes={self.nodes}"
        return f"Solution({str(self)!r}, {facts})"

    def _repr_html_(self) -> str:
        goal, start, end = self.goal.tiles if self.goal else None, "", ""
        if self.board:
            start = board_html(self.board.tiles, self.board.shape, goal)
        if self.board and self.moves:
            with suppress(ValueError):  # anyone can build a Solution, and showing it must not raise
                last = reduce(Board.move, self.moves, self.board)
                end = board_html(last.tiles, last.shape, goal)
        return solution_html(str(self), self.solved, self.optimal, start, end)


def why_not_solved(board: Board, moves: Iterable[int], goal: Goal) -> str:
    """Replay the moves, and return the reason that they do not solve the board.

    The result is empty if every move is valid and the last one ends on the goal.
    """
    sources, goal_tiles = source_lists(board.shape), list(goal.board.tiles)
    tiles, blank = list(board.tiles), board.tiles.index(0)
    number = solved_at = 0
    for number, move in enumerate(moves, 1):
        source = sources[blank][move]
        if source < 0:
            return invalid_move(number, move)
        tiles[blank], tiles[source], blank = tiles[source], 0, source
        if tiles == goal_tiles:
            solved_at = number
    if tiles == goal_tiles:
        return ""
    if solved_at:
        return f"move {solved_at} solves the board, but more moves follow"
    return "the moves do not reach the goal" if number else NO_MOVES


def invalid_move(number: int, move: int) -> str:
    """The reason to give for an invalid move. The first move has the number 1."""
    return f"move {number} ({LETTERS[move]}) {INVALID}"
