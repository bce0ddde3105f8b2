"""A text as `Board`s, with what was written beside each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from slide_env.board import Board, as_board
from slide_env.goals import other_goal
from slide_env.notation.entry import Entry
from slide_env.notation.text import read_text
from slide_env.rules import BLANK_FIRST, Size, solvable_tells_goal


@dataclass(frozen=True)
class Listing:
    """The boards of a text, in order.

    Attributes:
        boards: As written, but under the name `"blank-first"` turned into the same puzzles for
            the default goal. `written` and `goal` always belong together.
        lines: Where each starts.
        ids: The id written before each, or None.
        lengths: The optimal length written after each, or None.
        goal: The goal that the caller or the text named: a name, a board or None.
        lengths_ignored: Some lengths were left out, since they may be for either goal.
    """

    boards: list[Board]
    lines: list[int]
    ids: list[str | None]
    lengths: list[int | None]
    goal: str | Board | None
    lengths_ignored: bool

    @cached_property
    def written(self) -> list[Board]:
        """The boards as they were written, whatever the goal."""
        return list(map(other_goal, self.boards)) if self.goal == BLANK_FIRST else self.boards


def parse_board(text: str, size: Size | None = None) -> Board:
    """The one board that `text` holds."""
    return Board.parse(text, size)


def parse_listing(text: str | bytes, size: Size | None = None, goal: Any = None) -> Listing:
    """Every board in `text`. There is at least one."""
    if not isinstance(goal, str | None):
        try:
            goal = as_board(goal, size)._one_line()
        except ValueError as error:
            raise ValueError(f"goal must be a name or a board: {error}") from None
    entries, named = read_text(text, size, goal)
    goal = Board._unchecked(named.tiles, named.shape) if isinstance(named, Entry) else named
    boards = [Board._unchecked(entry.tiles, entry.shape) for entry in entries]
    stated = [entry.length for entry in entries]
    lengths = [e.length if goal or solvable_tells_goal(e.shape) else None for e in entries]
    lines, ids = [entry.line for entry in entries], [entry.id for entry in entries]
    return Listing(boards, lines, ids, lengths, goal, lengths_ignored=lengths != stated)
