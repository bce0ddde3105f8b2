"""Read and write files of boards."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from slide_env._utils.checks import is_many, refuse, whole_number
from slide_env._utils.files import as_path, write_atomically
from slide_env.board import Board, as_boards
from slide_env.goals import other_goal, sized_goal
from slide_env.parsing.entries import MAX_BOARDS, Entry, LineError, check_count
from slide_env.parsing.text import MAX_BYTES, check_bytes, read_text
from slide_env.rules import BLANK_FIRST, BLANK_LAST, GOALS, Size, as_shape, solvable_tells_goal

__all__ = ["MAX_BOARDS", "MAX_BYTES", "Listing", "one_line"]
__all__ += ["parse_listing", "read_boards", "read_listing", "write_boards"]


@dataclass(frozen=True)
class Listing:
    """The boards of a file, in order, with what was written beside them.

    Attributes:
        boards: The boards that `read_boards` returns.
        lines: The line where each board starts.
        ids: Each board's id, or None.
        lengths: Each board's optimal length, or None.
        goal: The goal that the caller or the file named: a name, a board or None.
        lengths_ignored: Whether lengths were left out because their goal is not known.
    """

    boards: list[Board]
    lines: list[int]
    ids: list[str | None]
    lengths: list[int | None]
    goal: str | Board | None
    lengths_ignored: bool

    @cached_property
    def written(self) -> list[Board]:
        """The boards as they were written. These are the ones that `goal` is for."""
        return list(map(other_goal, self.boards)) if self.goal == BLANK_FIRST else self.boards


def read_boards(
    path: str | os.PathLike[str], size: Size | None = None, goal: Any = None
) -> list[Board]:
    """The boards in a file, in any of the notations of `Board.parse`.

    Args:
        path: The file.
        size: Every board's size. Only a board on one line that is not square needs it.
        goal: The file's goal, as a name or a board. It must agree with any that the file names.
            Boards for `"blank-first"` are turned into the same puzzles for the default goal.
    """
    return read_listing(path, size, goal).boards


def read_listing(
    path: str | os.PathLike[str], size: Size | None = None, goal: Any = None
) -> Listing:
    """Like `read_boards`, but with each board's line, id and optimal length."""
    with as_path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # a pipe does not know its size
    try:
        return parse_listing(data, size, goal)
    except ValueError as error:
        raise ValueError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}") from None


def parse_listing(text: str | bytes, size: Size | None = None, goal: Any = None) -> Listing:
    """Like `read_listing`, but for a file's contents."""
    if not isinstance(goal, str | None):
        goal = one_line(sized_goal(goal, None if size is None else as_shape(size)).board)
    entries, named = read_text(text, size, goal)
    goal = Board._unchecked(named.tiles, named.shape) if isinstance(named, Entry) else named
    boards = [Board._unchecked(entry.tiles, entry.shape) for entry in entries]
    if goal == BLANK_FIRST:
        boards = list(map(other_goal, boards))
    lines, ids = [entry.line for entry in entries], [entry.id for entry in entries]
    lengths = [e.length if goal or solvable_tells_goal(e.shape) else None for e in entries]
    return Listing(boards, lines, ids, lengths, goal, lengths != [e.length for e in entries])


def write_boards(
    path: str | os.PathLike[str],
    boards: Iterable[Any],
    lengths: Iterable[int | None] | None = None,
    *,
    goal: Any = None,
) -> None:
    """Write one board on each line, under a header that names the goal.

    Args:
        path: The file. Its folder is made. An existing file is replaced whole, or not at all.
        boards: The boards, which are written as they are given.
        lengths: Their optimal lengths, with None where one is unknown.
        goal: The goal that they are for, as a name or a board.
    """
    target, goal = as_path(path), BLANK_LAST if goal is None else goal
    is_list = is_many(boards) or isinstance(boards, Mapping)  # boards make good keys
    given = list(islice(boards, MAX_BOARDS + 1)) if is_list else []  # an iterator may never end
    if not given:
        raise refuse("boards", "a list of at least one board", boards)
    check_count(len(given))
    lengths = [None] * len(given) if lengths is None else lengths
    known = list(islice(lengths, len(given) + 1)) if is_many(lengths) else []
    if len(known) != len(given):
        raise refuse("lengths", f"a list with an item for each of {len(given):,} boards", lengths)
    checked = as_boards(given)
    goals = [Board.goal(shape, goal) for shape in {board.shape for board in checked}]
    if not (isinstance(goal, str) and goal in GOALS):
        if len(goals) > 1:
            raise refuse("goal", "a name, as the boards differ in size", goal)
        goal = one_line(goals[0])
    data = "".join(board_lines(checked, known, goal)).encode()
    check_bytes(len(data))
    write_atomically(target, data)


def board_lines(boards: list[Board], lengths: list[int | None], goal: str) -> list[str]:
    lines = [f"# Sliding-tile boards with 0 as the blank. goal: {goal}\n"]
    for board, length in zip(boards, lengths, strict=True):
        after = "" if length is None else f"  {whole_number('each length', length, 0)}"
        lines.append(f"{one_line(board)}{after}\n")
    return lines


def one_line(board: Board) -> str:
    """The board as `1 2 3/4 5 6/7 8 0`."""
    return board._one_line()
