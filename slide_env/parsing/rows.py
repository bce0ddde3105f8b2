"""Text as rows of cells. Comments, brackets, separators and spellings of the blank end here."""

import re
import reprlib
from dataclasses import dataclass

from slide_env.parsing.entries import LineError, is_arrangement
from slide_env.rules import MAX_SIDE

EMPTY = -1  # only the other cells tell whether an empty cell is the blank or a margin
_LONGEST_LINE = 20_000  # np.savetxt needs 5,625 characters for a 15x15 board
TOKEN = re.compile(r"[^\s,;|/]+")
GAP = re.compile(r"""[][(){}\s,;"'`\x1a]*+""")
BORDER = re.compile(r"[-=+|:_~*\s,;\u2500-\u257f]{3,}+")
_ROW_BREAK = re.compile(r"[])}][\s,]*+[\[({]|\n")

_JOINED = "\x1f"  # white space that replaces a line break, so that later lines keep their numbers
_BLANKS = "_ __ ___ . .. x xx - -- -1 * # none null nan na blank \u00b7 \u2013 \u2014 \u25a1"
_CELLS = {str(tile): tile for tile in range(MAX_SIDE**2)} | dict.fromkeys(_BLANKS.split(), 0)
_NUMBER = re.compile(r"\+?\d{1,20}(\.\d{0,20})?(e[+-]?\d{1,2})?|-1\.0*(e\+00)?", re.ASCII | re.I)
_PACKED = re.compile(r"(?=.*\d)[0-9a-f]*+[_.x*-]?[0-9a-f]*+", re.ASCII | re.I)  # 1234_6758
_LABEL = re.compile(r"([^:=]{1,200})[:=](?!\d\d\b(?![ ,;]+\d))(.*)")  # but not a time of day
FAILED_CELL = r"#(?:N/A|[A-Z/0]++[!?])[,;\t]"  # a spreadsheet's #REF! starts a row, not a comment
# The # of `Korf #1 123406758` starts no comment. A date after it is not a board.
_COMMENT = re.compile(
    r'^[ "]*+((?:\d\d?x\d\d?|\d\d?-p|[^\W\d])[^\d\n#]{1,40}#\d++)[":,;\t ]++'
    r"(?=(?:[^\w\n#]{0,4}[\d_]){9}|(?:[^\w\n#]{0,4}[\d_]\b){4}|[\da-fA-F]{16})"
    rf"(?!\d\d?[/.]\d\d?[/.]|\d{{4}}-)|(?!^{FAILED_CELL})#.*|^ *//.*",
    re.MULTILINE,
)
_WRAPPERS = re.compile(
    r"\b(?:np|numpy)\.\w{1,9}\(([\d.]{1,9})\)"  # np.int64(7)
    r"|,\s{0,80}(?:dtype=[\w.]+|device='[\w:]+'|shape=\([\d, ]{1,40}\))"
    r"|\b(?:np\.|numpy\.|torch\.)?(?:array|tensor|Board)(?=\()|\w++ = (?=[\[({])"
)
_BOXED_CELL = re.compile(r"\[ {0,3}([\w.-]{0,3}) {0,3}\]")  # [4][ ][6]
_INNERMOST_LIST = re.compile(r"[\[({][^][(){}]*+[])}]")
_ONLY_LISTS = re.compile(r"\s*+[\[({].*[])}][\s,;]*+")
_END_OF_LIST = re.compile(r"[])}][\s,]*+(?=[][(){}])")
_PUNCTUATION = re.compile(r"[])}],\s*+$|[\"'`\u2018\u2019\u201c\u201d\[\](){}]")


@dataclass(slots=True)
class Row:
    """A row of a grid, or a board that may have an id and a length. A title has no cells."""

    line: int
    text: str
    cells: list[int]
    widths: tuple[int, ...] = ()  # of the parts, if the line is divided as in `1 2/3 0`
    id: str | None = None
    length: int | None = None
    goals: tuple[str, ...] | None = None  # not None for a named field, which holds only tiles


def read_runs(text: str) -> list[list[Row]]:
    """The rows of a text, in runs. An empty line or the end of a nested list ends a run."""
    if "#" in text or "//" in text:
        text = _COMMENT.sub(lambda match: f"{match[1]}: " if match[1] else "", text)
    if text.count("[") != text.count("]"):
        line = 1 + text.count("\n", 0, max(text.rfind("["), text.rfind("]")))
        raise LineError(line, "a [ is never closed, or a ] has no [: the text may be cut short")
    runs: list[list[Row]] = [[]]
    line = 1
    for whole in unwrap(text).split("\n"):
        only_lists = _ONLY_LISTS.fullmatch(whole)
        for piece in _END_OF_LIST.split(whole) if only_lists else [whole]:
            if GAP.fullmatch(piece):
                runs.append([])
            elif not BORDER.fullmatch(piece):
                runs[-1].append(read_row(piece, line))
        line += 1 + whole.count(_JOINED)
    return list(filter(None, runs))


def unwrap(text: str) -> str:
    """Remove what Python prints around a list. Join the lines of a wrapped list."""
    if "[" in text or "(" in text or "{" in text:
        text = _WRAPPERS.sub(lambda match: match[1] or _JOINED * match[0].count("\n"), text)
        text = _BOXED_CELL.sub(lambda match: f" {match[1] or '_'} ", text)
        text = _INNERMOST_LIST.sub(lambda match: match[0].replace("\n", _JOINED), text)
    return text


def read_row(text: str, line: int) -> Row:
    if len(text) > _LONGEST_LINE:
        raise LineError(line, "the line is too long for a board: put one on each line")
    text = _PUNCTUATION.sub(" ", _ROW_BREAK.sub("/", text.replace("n/a", "na")))
    label = _LABEL.match(text) if ":" in text or "=" in text else None
    if label and len((row := _read_cells(label[2], line)).cells) > 2:
        row.id = label[1].strip()
        return row
    return _read_cells(text, line)


def read_length(text: str, line: int) -> int | None:
    """An optimal length. One that is left open, such as `-`, `null` or `-1`, is None."""
    value = _value(text)
    if text.lower() in ("?", "n/a", "#n/a") or (value in (0, EMPTY) and not text[:1].isdigit()):
        return None
    if value is None:
        raise LineError(line, f"the optimal length must be a whole number, not {text[:20]!r}")
    return value


def _value(token: str) -> int | None:
    """The number that a token stands for, or None for a word. NumPy writes 7 as `7.` or `7e+00`."""
    if _NUMBER.fullmatch(token) and float(token).is_integer():
        return max(int(float(token)), 0)
    return _CELLS.get(token.lower()) if token else EMPTY


def _read_cells(text: str, line: int) -> Row:
    parts, name = _unpack(_split(text)), None
    tokens = [token for part in parts for token in part]
    values = [_CELLS[token] if token in _CELLS else _value(token) for token in tokens]
    if None in values:
        if _is_title(text, values):
            return Row(line, text, [])
        if values[0] is None and len(tokens) > 4:
            name = parts[0].pop(0)
            del tokens[0], values[0]
    cells = [value for value in values if value is not None]
    if len(cells) < len(values):
        hint = "write whole numbers, with 0, _ or . as the blank, and put # before a comment"
        hint = "NumPy left out most tiles, so print array.tolist()" if "..." in tokens else hint
        raise LineError(line, f"{reprlib.repr(tokens[values.index(None)])} is not a tile: {hint}")
    widths = tuple(filter(None, map(len, parts)))
    is_divided = len(widths) - widths.count(1) > 1
    if "/" in text and len(widths) > 1:  # it ends a row, unless it sets off an id or a length
        is_divided = is_divided or len(widths) > 3 or is_arrangement(cells)
    return Row(line, text, cells, widths if is_divided else (), name)


def _is_title(text: str, values: list[int | None]) -> bool:
    """Titles hold numbers too ("15 puzzle", "Board 2 of 30"), but a mistyped board holds more."""
    if text.strip() == "..." or re.search(r"\d{9}|^\s*\w?\d{8}\w?\s*$", text):
        return False
    tiles = sum(value is not None and 0 < value < MAX_SIDE**2 for value in values)
    others = sum(value not in (0, EMPTY) for value in values) - tiles
    return tiles <= others or (tiles < 4 and bool(re.search("(?i)puzzle|board|tile", text)))


def _split(text: str) -> list[list[str]]:
    """Divide the line at its strongest separator. Each part is a list of tokens."""
    for mark in "/|;\t,":
        if mark in (text.strip() if mark == "\t" and "," in text else text):
            parts = [part.strip() for part in text.split(mark)]
            if mark != "/" and all(
                part.isalnum() or TOKEN.fullmatch(part or "0") for part in parts
            ):
                return [[part] for part in parts]
            return [[token for inner in _split(part) for token in inner] for part in parts if part]
    return [text.split()]


def _unpack(parts: list[list[str]]) -> list[list[str]]:
    """Give each digit its own cell in `123456780`, `123/456/780` and hexadecimal."""
    tokens = [token for part in parts for token in part if token]
    if not 1 <= len(tokens) <= 4:
        return parts
    joined = "".join(tokens)
    are_rows = len(tokens[0]) > 2 and len(set(map(len, tokens))) == 1
    if are_rows and len(set(joined)) == len(joined) and _PACKED.fullmatch(joined):
        return [_digits(token) for token in tokens]
    tokens = [token.removeprefix("0x") if len(token) == 18 else token for token in tokens]
    packed = [token for token in tokens if 6 <= len(token) <= 17 and _PACKED.fullmatch(token)]
    longest = max(map(len, packed), default=0)  # the others are an id and a length
    return (
        [_digits(t) if t in packed and len(t) == longest else [t] for t in tokens]
        if packed
        else parts
    )


def _digits(token: str) -> list[str]:
    return [str(int(digit, 16)) if digit in "abcdef" else digit for digit in token.lower()]
