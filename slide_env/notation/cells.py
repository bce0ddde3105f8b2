"""One line of text as a row of cells."""

import re
import reprlib

from slide_env.notation.entry import EMPTY, LineError, Row, is_arrangement
from slide_env.rules import MAX_SIDE

_BLANKS = "_ __ ___ . .. x xx - -- * none null nan na blank \u00b7 \u2013 \u2014 \u25a1"
_COMMON = {str(tile): tile for tile in range(MAX_SIDE * MAX_SIDE)}
_COMMON |= {"": EMPTY} | dict.fromkeys(_BLANKS.split(), 0)
_NUMBER = re.compile(r"\+?\d{1,20}(\.\d{0,20})?(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_PACKED = re.compile(r"[0-9a-f]*+[_.x*-]?[0-9a-f]*+", re.IGNORECASE)
_LABEL = re.compile(r"([^:=]{1,200})[:=](?!\d\d\b(?![ ,;]+\d))(.*)")  # but not a time of day
_TITLE_WORD = re.compile(r"puzzle|board|tile", re.IGNORECASE)
_TOKEN = re.compile(r"[^\s,;|/]+")
_NOISE = str.maketrans("\"'`\u2018\u2019\u201c\u201d[](){}", " " * 13)


def value_of(token: str) -> int | None:
    """The number that a token stands for, or None for a word. NumPy writes 7 as `7.` or `7e+00`."""
    value = _COMMON.get(token.lower())
    if value is None and _NUMBER.fullmatch(token) and float(token).is_integer():
        return int(token) if token.isdigit() else int(float(token))
    return value


def read_row(text: str, line: int) -> Row | None:
    """The cells on a line, or None if it is prose."""
    text = text.translate(_NOISE)
    label = _LABEL.match(text) if ":" in text or "=" in text else None
    if label and (row := _read_cells(label[2], line)) and len(row.cells) > 2:
        row.id = label[1].strip()
        return row
    return _read_cells(text, line)


def _read_cells(text: str, line: int) -> Row | None:
    parts = _unpack(_split(text))
    tokens = [token for part in parts for token in part]
    name = None
    try:
        cells = [_COMMON[token] for token in tokens]
    except KeyError:
        values = [value_of(token) for token in tokens]
        if _is_prose(tokens, values):
            return None
        if values[0] is None and len(tokens) > 4:
            name = parts[0].pop(0)
            del tokens[0], values[0]
        if None in values:
            raise LineError(line, not_a_tile(tokens[values.index(None)])) from None
        cells = [value for value in values if value is not None]
    widths = [len(part) for part in parts if part]
    divided = len(widths) - widths.count(1) > 1
    if "/" in text and len(widths) > 1:  # it ends a row, unless it sets off an id or a length
        divided = divided or len(widths) > 3 or is_arrangement(cells)
    return Row(line, cells, widths if divided else None, name)


def not_a_tile(token: str) -> str:
    if token == "...":
        return "the array was printed with '...' for most of it: print array.tolist() instead"
    return (
        f"{reprlib.repr(token)} is not a tile: write whole numbers, with 0, _ or . as the blank, "
        "and put # before a comment"
    )


def _is_prose(tokens: list[str], values: list[int | None]) -> bool:
    """Titles hold numbers too ("15 puzzle", "Board 2 of 30"), but a mistyped row holds more."""
    if None not in values or "..." in tokens:
        return False
    if len(tokens) == 1:  # a mistyped 123456780 must not be skipped
        return not (len(tokens[0]) in (9, 16) and sum(map(str.isdigit, tokens[0])) > 7)
    tiles = sum(value is not None and 0 < value < MAX_SIDE * MAX_SIDE for value in values)
    if tiles < 4 and _TITLE_WORD.search(" ".join(tokens)):
        return True
    return 2 * tiles <= sum(value not in (0, EMPTY) for value in values)


def _split(text: str) -> list[list[str]]:
    """The line's parts, at its strongest separator, each as its tokens."""
    if "/" in text:
        parts = [part.strip(" ") for part in text.split("/")]
        return [[token for inner in _split(part) for token in inner] for part in parts if part]
    for mark in "|;\t,":
        if mark not in (text.strip() if mark == "\t" and "," in text else text):
            continue
        framed = text.strip()
        if mark == "|" and framed[0] == framed[-1] == "|":
            text = framed[1:-1]
        parts = [part.strip() for part in text.split(mark)]
        tokens = [_TOKEN.findall(part) for part in parts]
        if max(map(len, tokens)) < 2:
            return [part or [""] for part in tokens]
        return [[token for inner in _split(part) for token in inner] for part in parts if part]
    return [text.split()]


def _unpack(parts: list[list[str]]) -> list[list[str]]:
    """Give each digit its own cell in `123456780`, `123/456/780` and their like."""
    if len(parts[0] if parts else "") > 4:
        return parts
    tokens = [token for part in parts for token in part if token]
    if not 1 <= len(tokens) <= 4:
        return parts
    joined = "".join(tokens)
    rows_alike = len(tokens[0]) > 2 and all(len(token) == len(tokens[0]) for token in tokens)
    if rows_alike and len(set(joined)) == len(joined) and _is_packed(joined):
        return [_digits(token) for token in tokens]
    bare = [token.removeprefix("0x") if len(token) == 18 else token for token in tokens]
    whole = [6 <= len(token) <= 17 and _is_packed(token) for token in bare]
    if not any(whole):
        return parts
    board = max(range(len(bare)), key=lambda at: (whole[at], len(bare[at])))
    return [_digits(token) if at == board else [token] for at, token in enumerate(bare)]


def _is_packed(token: str) -> bool:
    digits = sum(map(str.isdigit, token))  # "faced" is a word
    return digits > 0 and 3 * digits >= len(token) - 1 and bool(_PACKED.fullmatch(token))


def _digits(token: str) -> list[str]:
    return [str(int(digit, 16)) if digit in "abcdef" else digit for digit in token.lower()]
