"""The two conventions for the goal: ours, `1, 2, ..., 0`, and the papers', `0, 1, 2, ...`."""

from slide_env.board import Board
from slide_env.rules import Shape

BLANK_LAST, BLANK_FIRST = GOALS = ("blank-last", "blank-first")


def other_goal(board: Board) -> Board:
    """The same puzzle under the other goal: turned half round, with its tiles renamed.

    Doing it twice gives the board back. Each move of a solution becomes its opposite.
    """
    cells = len(board.tiles)
    return Board._unchecked([tile and cells - tile for tile in board.tiles[::-1]], board.shape)


def solvable_tells_goal(shape: Shape) -> bool:
    """With an odd side the two goals can reach each other, so a wrong goal goes unnoticed."""
    return shape[0] % 2 == 0 and shape[1] % 2 == 0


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
