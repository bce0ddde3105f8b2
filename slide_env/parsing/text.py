"""A whole text of boards: its limits, its notation and its goal."""

import json
import re
import unicodedata
from itertools import islice

from slide_env._utils.checks import refuse
from slide_env.parsing.entries import MAX_BOARDS, Entry, check_count
from slide_env.parsing.goal import read_goal
from slide_env.parsing.plain import read_plain
from slide_env.parsing.records import JSON_START, read_json, read_table
from slide_env.rules import BLANK_FIRST, Size, as_shape, half_turn

MAX_BYTES = 64 << 20
MAX_LINES = 4_000_000

NOTATIONS = (read_json, read_table, read_plain)
"""Tried in turn. A reader returns None for text in another notation, and raises for a mistake."""

# One match for each board: tile 1, as the blank has many spellings, or a board of digits alone.
_EACH_BOARD = re.compile(r"(?<![\w.+-])(?:1(?:\.0*+)?|[0-9a-fA-F]{9,16})(?![\w.-])[^\n\])]*")
_BARS = str.maketrans("\u2502\u2503\u2551", "|||", "\ufeff\u200b")


def read_text(
    text: str | bytes, size: Size | None, goal: str | None
) -> tuple[list[Entry], str | Entry | None]:
    """The boards as they were written, and the goal that the text or the caller names."""
    text, shape = _plain_text(text), None if size is None else as_shape(size)
    for read in NOTATIONS:
        if entries := read(text, shape):
            check_count(len(entries))
            return entries, read_goal(text, entries, goal)
    raise ValueError("there is no board here: write one like 1 2 3/4 5 6/7 8 0")


def read_one(text: str, size: Size | None) -> Entry:
    (entry, *others), goal = read_text(text, size, None)
    if others:
        raise ValueError(f"the text holds {len(others) + 1:,} boards, not one: use read_boards")
    return entry._replace(tiles=half_turn(entry.tiles)) if goal == BLANK_FIRST else entry


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise ValueError(f"the text is too large: the limit is {MAX_BYTES >> 20} MiB")


def _plain_text(text: object) -> str:
    """Check the limits, which takes a small part of the time of reading, and unify characters."""
    if not isinstance(text, str | bytes):
        raise refuse("text", "a string", text)
    check_bytes(len(text))
    if isinstance(text, bytes):  # boards are ASCII, so a title may safely lose its accents
        text = text.decode(json.detect_encoding(text), errors="replace")
    if re.search(r"[\x00-\x08]", text):
        raise ValueError("this is not text: save the boards as plain text, CSV or JSON")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"there are too many lines: the limit is {MAX_LINES:,}")
    if JSON_START.match(text):
        check_count(f"\n{text}".count("\n{"))
        return text
    if sum(map(text.count, "\n[(")) > MAX_BOARDS:
        check_count(sum(1 for _ in islice(_EACH_BOARD.finditer(text), MAX_BOARDS + 1)))
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_BARS)
