"""A text as `Board`s, with what was written beside each."""

from dataclasses import dataclass

from slide_env.board import Board
from slide_env.notation.text import read_text
from slide_env.rules import Size, solvable_tells_goal


@dataclass(frozen=True)
class Listing:
    """The boards of a text, in order.

    Attributes:
        boards: Always for our goal, `1, 2, ..., 0`: blank-first boards have been turned.
        lines: Where each starts.
        ids: The id written before each, or None.
        lengths: The optimal length written after each, or None.
        goal: The goal that the caller or the text named, or None.
        lengths_ignored: Some lengths were left out, since they may be for either goal.
    """

    boards: list[Board]
    lines: list[int]
    ids: list[str | None]
    lengths: list[int | None]
    goal: str | None
    lengths_ignored: bool


def parse_board(text: str, size: Size | None = None) -> Board:
    """The one board that `text` holds."""
    return Board.parse(text, size)


def parse_listing(text: str | bytes, size: Size | None = None, goal: str | None = None) -> Listing:
    """Every board in `text`. There is at least one."""
    entries, goal = read_text(text, size, goal)
    boards = [Board._unchecked(entry.tiles, entry.shape) for entry in entries]
    stated = [entry.length for entry in entries]
    lengths = [e.length if goal or solvable_tells_goal(e.shape) else None for e in entries]
    lines, ids = [entry.line for entry in entries], [entry.id for entry in entries]
    return Listing(boards, lines, ids, lengths, goal, lengths_ignored=lengths != stated)
