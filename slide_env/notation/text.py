"""Whole texts of boards: their limits, their boards and their goal."""

import json
import re
import unicodedata
from itertools import islice

from slide_env._utils.checks import refuse
from slide_env.notation.columns import LABEL_NAMES
from slide_env.notation.entry import MAX_BOARDS, Entry, TooManyBoardsError
from slide_env.notation.goal import goal_lines, settle_goal
from slide_env.notation.layout import read_entries
from slide_env.notation.lines import without_labels
from slide_env.notation.records import holds_records, read_records
from slide_env.rules import BLANK_FIRST, BLANK_LAST, Size, as_shape, half_turn

MAX_BYTES = 64 << 20
MAX_LINES = 4_000_000

# Tile 1, as the blank has many spellings, or a packed board.
_ONE_A_BOARD = re.compile(r"(?<![\w.+-])(?:1(?:\.0*+)?|[0-9a-fA-F]{9,16})(?![\w.-])[^\n\])]*")
_BARS = str.maketrans(dict.fromkeys("\u2502\u2503\u2551", "|") | dict.fromkeys("\ufeff\u200b", ""))
_LABEL = re.compile(rf'"(?:{"|".join(LABEL_NAMES)})" ?: ?"(?:[^"\\\n]|\\.)*+"')  # in JSON
_NOT_TEXT = re.compile(r"[\x00-\x08]")


def read_text(
    text: str | bytes, size: Size | None, goal: str | None
) -> tuple[list[Entry], str | Entry | None]:
    """Every board in `text`, and the goal that it or the caller named. Blank-first is turned."""
    shape = None if size is None else as_shape(size)
    text = _checked(text)
    if holds_records(text):
        said, entries = goal_lines(_LABEL.sub("", text)), read_records(text, shape)
    else:
        _check_count(text)
        if not text.isascii():  # wide digits, hard spaces
            text = unicodedata.normalize("NFKC", text).translate(_BARS)
        said = goal_lines(without_labels(text))
        others = {goal, *(one.text for one in said)} - {None, BLANK_LAST, BLANK_FIRST}
        entries = read_entries(text, shape, any_goal=bool(others))
    if not entries:
        raise ValueError("there is no board here: write one like 1 2 3/4 5 6/7 8 0")
    if len(entries) > MAX_BOARDS:
        raise TooManyBoardsError
    named = settle_goal(said, entries, goal)
    if named == BLANK_FIRST:
        entries = [entry._replace(tiles=half_turn(entry.tiles)) for entry in entries]
    return entries, named


def read_one(text: str, size: Size | None) -> Entry:
    entries, _ = read_text(text, size, None)
    if len(entries) > 1:
        raise ValueError(f"the text holds {len(entries):,} boards, not one: use read_boards")
    return entries[0]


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
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"there are too many lines: the limit is {MAX_LINES:,}")
    return text


def _check_count(text: str) -> None:
    """Counting one tile of each board takes a fraction of the time of reading."""
    excess = islice(_ONE_A_BOARD.finditer(text), MAX_BOARDS, None)
    if sum(map(text.count, "\n[(")) > MAX_BOARDS and next(excess, None):
        raise TooManyBoardsError
