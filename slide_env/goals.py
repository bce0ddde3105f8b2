"""The two conventions for the goal: ours, `1, 2, ..., 0`, and the papers', `0, 1, 2, ...`."""

from slide_env.board import Board
from slide_env.rules import BLANK_FIRST, BLANK_LAST, half_turn, solvable_tells_goal


def other_goal(board: Board) -> Board:
    """The same puzzle under the other goal. Doing it twice gives the board back."""
    return Board._unchecked(half_turn(board.tiles), board.shape)


def why_unsolvable(board: Board, goal: str | None = None, name: str = "the board") -> str:
    """The reason to give for an unsolvable board that was read under `goal`."""
    reason = f"{name} is unsolvable: it has the wrong parity, as if two tiles were swapped"
    if not solvable_tells_goal(board.shape):
        return reason
    other = BLANK_LAST if goal == BLANK_FIRST else BLANK_FIRST
    order = "1, 2, ..., 0" if other == BLANK_LAST else "0, 1, 2, ..."
    return (
        f'{reason}. It is solvable under the goal "{other}" ({order}): if that is meant, give '
        f'--goal {other} to solve or evaluate, or goal="{other}" to read_boards'
    )
