"""The reward for a language model's reply."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from slide_env.board import Board, as_board
from slide_env.goals import Goal, as_goal, require_reachable
from slide_env.rules import Action
from slide_env.solution import why_not_solved
from slide_env.solver import distance, has_table, solve
from slide_env.text.replies import read_moves


@dataclass(frozen=True)
class Verdict:
    """The result of `verify`.

    Attributes:
        solved: Whether every move is valid and the last one ends on the goal.
        moves: The actions that were read, valid or not.
        reward: 0 if the board is not solved. Otherwise the length of `solve`'s solution divided by
            the reply's, and at most 1. `solve`'s length is the optimum wherever one is proven.
        reason: Why the board is not solved. Empty if it is.
    """

    solved: bool
    moves: tuple[Action, ...]
    reward: float
    reason: str


def verify(board: Any, reply: Any, goal: Any = None) -> Verdict:
    """Score the final answer in a reply. No reply raises an error, but a bad board or goal does.

    Args:
        board: A `Board`, or anything that reads as one.
        reply: Text, a chat message, its parts or a list of messages. Only the assistant's last
            message counts, less its reasoning. The answer is its last `<answer>` or `\\boxed{}`, or
            else what follows its last `Answer:`, or else all of it.
        goal: A name or a board, as in `Board.goal`.
    """
    board = _parse_board(board) if isinstance(board, str) else as_board(board)
    goal = as_goal(goal, board.shape)
    try:
        moves = tuple(read_moves(reply))
        reason = why_not_solved(board, moves, goal)
    except ValueError as error:
        moves, reason = (), str(error)
    if reason:
        require_reachable(goal, board)
        return Verdict(False, moves, 0.0, reason)
    reward = min(_solver_length(board, goal) / len(moves), 1.0) if moves else 1.0
    return Verdict(True, moves, reward, "")


# A trainer verifies many replies to each board, so what depends only on the board is cached.
_parse_board = lru_cache(maxsize=1 << 14)(Board.parse)


@lru_cache(maxsize=1 << 14)
def _solver_length(board: Board, goal: Goal) -> int:
    if has_table(board.shape):  # a look-up is much faster than `solve`
        return distance(board, goal=goal)
    return len(solve(board, goal=goal).moves)
