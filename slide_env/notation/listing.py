"""Whole texts of boards: the limits, the goal, and what was written beside each board."""

import json
import re
from dataclasses import dataclass
from itertools import islice

from slide_env.board import Board
from slide_env.checks import one_of, refuse
from slide_env.goals import BLANK_FIRST, GOALS, other_goal, solvable_tells_goal
from slide_env.notation.entry import LineError
from slide_env.notation.layout import read_entries
from slide_env.notation.records import holds_records, read_records
from slide_env.rules import Size, as_shape

MAX_BYTES = 64 << 20
MAX_BOARDS = 500_000
MAX_LINES = 4_000_000

_GOAL = re.compile(r"""goal["']? ?[:=] ?["']?blank[-_ ](first|last)""", re.IGNORECASE)
_ONE_A_BOARD = re.compile(r"(?<![\w.+-])(?:[0_.x]|[0-9a-fA-F]{9,16})(?![\w.-])[^\n\]]*")
_NOT_TEXT = re.compile(r"[\x00-\x08]")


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
    boards = parse_listing(text, size).boards
    if len(boards) > 1:
        raise ValueError(f"the text holds {len(boards):,} boards, not one: use read_boards")
    return boards[0]


def parse_listing(text: str | bytes, size: Size | None = None, goal: str | None = None) -> Listing:
    """Every board in `text`. There is at least one."""
    shape = None if size is None else as_shape(size)
    goal = None if goal is None else one_of("goal", goal, GOALS)
    text = _checked(text)
    goal = _named_goal(text, goal)
    entries = (read_records if holds_records(text) else read_entries)(text, shape)
    if not entries:
        raise ValueError("there is no board here: write one like 1 2 3/4 5 6/7 8 0")
    if len(entries) > MAX_BOARDS:
        raise too_many_boards()
    boards = [other_goal(entry.board) if goal == BLANK_FIRST else entry.board for entry in entries]
    stated = [entry.length for entry in entries]
    lengths = [e.length if goal or solvable_tells_goal(e.board.shape) else None for e in entries]
    lines, ids = [entry.line for entry in entries], [entry.id for entry in entries]
    return Listing(boards, lines, ids, lengths, goal, lengths_ignored=lengths != stated)


def too_many_boards() -> ValueError:
    return ValueError(f"there are too many boards: the limit is {MAX_BOARDS:,} in a file")


def too_large() -> ValueError:
    return ValueError(f"the text is too large: the limit is {MAX_BYTES >> 20} MiB")


def _checked(text: object) -> str:
    """The text with plain line ends, once it is known to be within the limits."""
    if not isinstance(text, str | bytes):
        raise refuse("text", "a string", text)
    if len(text) > MAX_BYTES:
        raise too_large()
    if isinstance(text, bytes):
        # Boards are ASCII, so a title in some other encoding can safely lose its accents.
        text = text.decode(json.detect_encoding(text), errors="replace")
    if _NOT_TEXT.search(text):
        raise ValueError("this is not text: save the boards as plain text, CSV or JSON")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    lines = text.count("\n")
    # Counting blanks takes a fraction of the time of reading.
    excess = islice(_ONE_A_BOARD.finditer(text), MAX_BOARDS, None)
    if lines + text.count("[") > MAX_BOARDS and next(excess, None):
        raise too_many_boards()
    if lines > MAX_LINES:
        raise ValueError(f"there are too many lines: the limit is {MAX_LINES:,}")
    return text


def _named_goal(text: str, goal: str | None) -> str | None:
    for match in _GOAL.finditer(text):
        named = f"blank-{match[1].lower()}"
        if goal not in (None, named):
            line = text.count("\n", 0, match.start()) + 1
            raise LineError(line, f"this says that the goal is {named}, but {goal} was given")
        goal = named
    return goal
