"""Files of boards."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from slide_env._utils.checks import is_many, refuse, whole_number
from slide_env._utils.files import write_atomically
from slide_env._utils.paths import as_path
from slide_env.board import Board, as_boards
from slide_env.notation.entry import MAX_BOARDS, LineError, TooManyBoardsError
from slide_env.notation.listing import Listing, parse_listing
from slide_env.notation.text import MAX_BYTES, too_large
from slide_env.rules import BLANK_LAST, GOALS, Size

_HEADER = "# Sliding-tile boards with 0 as the blank. goal: {}\n"


def read_boards(
    path: str | os.PathLike[str], size: Size | None = None, goal: Any = None
) -> list[Board]:
    """The boards in a file, in any of the notations of `Board.parse`.

    Args:
        path: The file.
        size: Every board's size. Only a board in one line that is not square needs it.
        goal: The file's goal, as a name or a board. It is never guessed, and must agree with one
            that the file names. Under `"blank-first"`, the goal of most papers, the boards are
            turned into the same puzzles for the default goal. Otherwise they are as written.
    """
    return read_listing(path, size, goal).boards


def read_listing(
    path: str | os.PathLike[str], size: Size | None = None, goal: Any = None
) -> Listing:
    """As `read_boards`, with each board's line, id and optimal length."""
    with as_path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe does not know its size
    try:
        return parse_listing(data, size, goal)
    except ValueError as error:
        raise ValueError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}") from None


def write_boards(
    path: str | os.PathLike[str],
    boards: Iterable[Any],
    lengths: Iterable[int | None] | None = None,
    *,
    goal: Any = None,
) -> None:
    """Write one board a line, as `1 2 3/4 5 6/7 8 0`, under a header that names the goal.

    `lengths` are the boards' optimal lengths, with None where one is unknown. `goal` is the name
    or the board that they are to reach. An existing file is replaced whole, or not at all.
    """
    target = as_path(path)
    if not (is_many(boards) or isinstance(boards, Mapping)):  # boards make good keys
        raise refuse("boards", "a list of boards", boards)
    given = list(islice(boards, MAX_BOARDS + 1))
    if len(given) > MAX_BOARDS:
        raise TooManyBoardsError
    if not given:
        raise refuse("boards", "a list of at least one board", given)
    if lengths is not None and not is_many(lengths):
        raise refuse("lengths", "a list of whole numbers", lengths)
    known = [None] * len(given) if lengths is None else list(islice(lengths, len(given) + 1))
    if len(known) != len(given):
        raise ValueError(f"lengths must have one item for each of the {len(given):,} boards")
    checked, goal = as_boards(given), BLANK_LAST if goal is None else goal
    goals = [Board.goal(shape, goal) for shape in dict.fromkeys(board.shape for board in checked)]
    if not (isinstance(goal, str) and goal in GOALS):
        if len(goals) > 1:
            raise refuse("goal", "a name, as the boards differ in size", goal)
        goal = one_line(goals[0])
    data = "".join([_HEADER.format(goal), *map(_line, checked, known)]).encode()
    if len(data) > MAX_BYTES:
        raise too_large()
    write_atomically(target, data)


def one_line(board: Board) -> str:
    """`1 2 3/4 5 6/7 8 0`."""
    return board._one_line()


def _line(board: Board, length: int | None) -> str:
    after = "" if length is None else f"  {whole_number('each length', length, 0)}"
    return f"{one_line(board)}{after}\n"
