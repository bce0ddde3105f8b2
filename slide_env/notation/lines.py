"""Text as a stream of rows, size lines, titles and gaps. Comments and brackets end here."""

import re
import unicodedata
from collections.abc import Iterator

from slide_env.notation.cells import read_row
from slide_env.notation.columns import Columns
from slide_env.notation.entry import LineError, Row, SizeLine, Title
from slide_env.rules import as_shape

GAP = None
_JOINED = "\x01"  # stands for a line break inside a list, so that later lines keep their numbers
_LONGEST_LINE = 20_000  # np.savetxt needs 5,625 characters for a 15x15 board

_COMMENT = re.compile(r"#.*|^ *//.*", re.MULTILINE)
_SPREADSHEET = re.compile(
    r"#N/A|N/A|n/a|#(?:DIV/0!|REF!|VALUE!|NUM!|NAME\?)"
)  # cells, not comments
_PYTHON = re.compile(
    r"\b(?:np|numpy)\.\w{1,9}\(([\d.]{1,9})\)"  # np.int64(7)
    r"|,\s{0,80}(?:dtype=[\w.]+|device='[\w:]+'|shape=\([\d, ]{1,40}\))"
    r"|\b(?:np\.|numpy\.|torch\.)?(?:array|tensor|Board)(?=\()"
)
_BOXED_CELL = re.compile(r"\[ {0,3}([\w.-]{0,3}) {0,3}\]")
_INNERMOST = re.compile(r"[\[({]([^][(){}]*+)[])}]")
_BRACKET = re.compile(r"[][(){}]")
_BARS = str.maketrans(dict.fromkeys("\u2502\u2503\u2551", "|") | dict.fromkeys("\ufeff\u200b", ""))
_NOTHING = re.compile(r"""[][(){}\s,;"'`\x1a]*+""")
_RULE = re.compile(r"[-=+|:_~*\s,;\u2500-\u257f]{3,}+")
_SIZE = re.compile(
    r"""[\s"]*+(size|n)?[\s:=,;]*+(\d{1,2})(?: ?[x\u00d7] ?(\d{1,2}))?(?:[\s,;"]*+$|[:\s](.+))""",
    re.IGNORECASE | re.ASCII,
)


def scan(text: str) -> Iterator[Row | SizeLine | Title | None]:
    """What each line holds, with `GAP` for an empty line or the end of a nested list."""
    columns, header, started = None, None, False
    for line, content in _numbered(_tidy(text)):
        if _NOTHING.fullmatch(content):
            yield GAP
            continue
        if _RULE.fullmatch(content) or content == header:
            continue
        size = _SIZE.match(content)
        if size and (size[1] or size[3]) and not (size[4] and _reads_on(size)):
            shape = int(size[2]), int(size[3] or size[2])
            if not (size[1] or size[4]) and (row := read_row(content, line)):
                row.as_size = shape
                yield row
                continue
            yield size_line(line, *shape)
            content = size[4] or ""
            if not content:
                continue
        short = len(content) <= _LONGEST_LINE
        if short and not started and (found := Columns.from_header(content)):
            columns, header = found, content
        elif short and columns and (row := columns.read_row(content, line)):
            started = True
            yield row
        else:
            for piece in _pieces(content):
                if piece is GAP:
                    yield GAP
                elif len(piece) > _LONGEST_LINE:
                    raise LineError(line, "the line is too long for a board: put one on each line")
                elif row := read_row(piece, line):
                    started = started or len(row.cells) > 2
                    yield row
                else:
                    yield Title(line, content.strip())


def _reads_on(size: re.Match[str]) -> bool:
    """Whether a line only starts like a size, as the row `4 x 6 7` does."""
    spaced = size.end(2) + 1 != size.start(3)
    return not size[3] or (spaced and not size[1] and size.string[size.end(3)] != ":")


def size_line(line: int, rows: int, cols: int) -> SizeLine:
    try:
        return SizeLine(line, as_shape((rows, cols)))
    except ValueError as error:
        raise LineError(line, str(error)) from None


def _tidy(text: str) -> str:
    """Drop comments and Python's wrappings, and join lists that were wrapped over lines."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_BARS)  # wide digits, hard spaces
    text = _SPREADSHEET.sub(lambda match: match[0].lstrip("#").replace("/", ""), text)
    if "#" in text or "//" in text:
        text = _COMMENT.sub("", text)
    if not _BRACKET.search(text):
        return text
    if text.count("[") != text.count("]"):
        opened = text.count("[") > text.count("]")
        line = text.count("\n", 0, text.rfind("[" if opened else "]")) + 1
        cause = "a [ is never closed: is the text cut short?" if opened else "a ] has no ["
        raise LineError(line, cause)
    text = _PYTHON.sub(lambda match: match[1] or _JOINED * match[0].count("\n"), text)
    text = _BOXED_CELL.sub(lambda match: f" {match[1] or '_'} ", text)
    return _INNERMOST.sub(lambda match: match[0].replace("\n", _JOINED), text)


def _numbered(text: str) -> Iterator[tuple[int, str]]:
    line = 1
    for content in text.split("\n"):
        yield line, content.replace(_JOINED, " ")
        line += 1 + content.count(_JOINED)


def _pieces(content: str) -> Iterator[str | None]:
    """A line of nested lists, as one piece for each innermost list."""
    if not _BRACKET.search(content):
        yield content
        return
    split = _INNERMOST.split(content)
    lists, between = split[1::2], split[::2]
    named = between[0].rpartition("=")[2]  # board = [[...
    if lists and all(map(_NOTHING.fullmatch, [named, *between[1:]])):
        for inner, after in zip(lists, between[1:], strict=True):
            if not _NOTHING.fullmatch(inner):
                yield inner
            if "]" in after or ")" in after or "}" in after:
                yield GAP
    elif len(lists) > 1 and all(map(_NOTHING.fullmatch, between[1:-1])):
        before, after = (_BRACKET.sub("", end).strip(" \t,;\"'") for end in (split[0], split[-1]))
        yield f"{before} {'/'.join(inner.replace(',', ' ') for inner in lists)} {after}"
    else:
        yield content
