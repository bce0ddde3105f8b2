"""The text that a language model is shown."""

from typing import Any

from slide_env.board import as_board
from slide_env.goals import Goal, as_goal, require_reachable
from slide_env.rules import shape_name

_RULES = """\
Solve this {size} sliding-tile puzzle in as few moves as you can. The dot is the blank.

A move slides one tile into the blank, and is named for the way that the tile slides:
U: the tile below the blank slides up.
D: the tile above the blank slides down.
L: the tile to the right of the blank slides left.
R: the tile to the left of the blank slides right.
A move is invalid if there is no such tile.

Goal:
{goal}"""
_ASK_FOR_ALL = "Give all the moves in order, as letters with spaces between, in <answer></answer>."
ASK_FOR_ONE = "Give your next move, as a letter, in <answer></answer>."


def prompt(board: Any, goal: Any = None) -> str:
    """The rules, the goal and the board, with a request for the moves in `<answer></answer>`.

    `goal` is a name or a board, as in `Board.goal`. An unsolvable board raises `ValueError`.
    """
    board = as_board(board)
    goal = as_goal(goal, board.shape)
    require_reachable(goal, board)
    return f"{rules_text(goal)}\n\nBoard:\n{board}\n\n{_ASK_FOR_ALL}"


def rules_text(goal: Goal) -> str:
    return _RULES.format(size=shape_name(goal.shape), goal=goal.board)
