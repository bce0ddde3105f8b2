"""Files of boards."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from slide_env._utils.checks import is_many, refuse, whole_number
from slide_env._utils.files import write_atomically
from slide_env._utils.paths import as_path
from slide_env.board import Board, as_boards
from slide_env.notation.entry import LineError
from slide_env.notation.listing import Listing, parse_listing
from slide_env.notation.text import MAX_BOARDS, MAX_BYTES, too_large, too_many_boards
from slide_env.rules import BLANK_LAST, Size

_HEADER = f"# Sliding-tile boards with 0 as the blank. goal: {BLANK_LAST}\n"


def read_boards(
    path: str | os.PathLike[str], size: Size | None = None, goal: str | None = None
) -> list[Board]:
    """The boards in a file, in any of the notations of `Board.parse`.

    Args:
        path: The file.
        size: Every board's size. Only a board in one line that is not square needs it.
        goal: `"blank-first"` if the file's goal is `0, 1, 2, ...`, as in most papers. Its boards
            are then turned into the same puzzles for our goal. It is never guessed.
    """
    return read_listing(path, size, goal).boards


def read_listing(
    path: str | os.PathLike[str], size: Size | None = None, goal: str | None = None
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
) -> None:
    """Write one board a line, as `1 2 3/4 5 6/7 8 0`, under a header that names the goal.

    `lengths` are the boards' optimal lengths, with None where one is unknown. A file that is
    already there is replaced whole, or not at all.
    """
    target = as_path(path)
    if not (is_many(boards) or isinstance(boards, Mapping)):  # boards make good keys
        raise refuse("boards", "a list of boards", boards)
    given = list(islice(boards, MAX_BOARDS + 1))
    if len(given) > MAX_BOARDS:
        raise too_many_boards()
    if not given:
        raise refuse("boards", "a list of at least one board", given)
    if lengths is not None and not is_many(lengths):
        raise refuse("lengths", "a list of whole numbers", lengths)
    known = [None] * len(given) if lengths is None else list(islice(lengths, len(given) + 1))
    if len(known) != len(given):
        raise ValueError(f"lengths must have one item for each of the {len(given):,} boards")
    lines = [_line(board, length) for board, length in zip(as_boards(given), known, strict=True)]
    data = "".join([_HEADER, *lines]).encode()
    if len(data) > MAX_BYTES:
        raise too_large()
    write_atomically(target, data)


def one_line(board: Board) -> str:
    """`1 2 3/4 5 6/7 8 0`."""
    return "/".join(" ".join(map(str, row)) for row in board._rows())


def _line(board: Board, length: int | None) -> str:
    after = "" if length is None else f"  {whole_number('each length', length, 0)}"
    return f"{one_line(board)}{after}\n"
