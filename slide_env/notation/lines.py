"""Text as a stream of rows, size lines, titles and gaps. Tables and brackets end here."""

import contextlib
import re
from collections.abc import Iterator

from slide_env.notation.cells import read_row
from slide_env.notation.columns import Columns, record
from slide_env.notation.entry import LONGEST_LINE, LineError, Row, SizeLine, Title
from slide_env.notation.tidy import BRACKET, INNERMOST, JOINED, tidy
from slide_env.rules import as_shape

GAP = None
Item = Row | SizeLine | Title | None
_TOP = 1000  # lines

_NOTHING = re.compile(r"""[][(){}\s,;"'`\x1a]*+""")
_RULE = re.compile(r"[-=+|:_~*\s,;\u2500-\u257f]{3,}+")
_REMARK = re.compile(r'[ "]*+(?://|#(?![,;]))')  # a column may be called #
_NUMBERED_ROW = re.compile(r'"?(#?)\d++"?[,;\t]\S')
_SIZE = re.compile(
    r"""[\s"]*+(size|n)?[\s:=,;]*+(\d{1,2})(?: ?[x\u00d7] ?(\d{1,2}))?(?:[\s,;"]*+$|[:\s](.+))""",
    re.IGNORECASE | re.ASCII,
)


def find_header(lines: list[str]) -> Columns | None:
    """The last header row above the first board."""
    columns = None
    for at, text in enumerate(lines[:_TOP]):
        if not _is_record(text):
            continue
        with contextlib.suppress(LineError):
            if columns and columns.read_row(record(lines, at, columns.mark)[0], at + 1):
                break
        if found := Columns.from_header(lines, at):
            columns = found
            continue
        with contextlib.suppress(LineError):
            if (row := read_row(text.partition("#")[0], at + 1)) and len(row.cells) > 2:
                break
    return columns


def without_labels(text: str) -> str:
    """`text` line for line, less the ids and names in its table that might seem to name a goal."""
    lines = text.split("\n") if "goal" in text.lower() else []
    columns = find_header(lines)
    if columns is None:
        return text
    for at in range(columns.header.stop, len(lines)):
        if "goal" in lines[at].lower() and _is_record(lines[at]):
            fields = record([lines[at]], 0, columns.mark)[0]
            if len(fields) == columns.count:
                kept = (field for index, field in enumerate(fields) if index not in columns.labels)
                lines[at] = (columns.mark or " ").join(kept)
    return "\n".join(lines)


def _is_record(text: str) -> bool:
    size = _SIZE.match(text.partition(" # ")[0] if "," not in text else text)
    is_size = size and (size[1] or size[3]) and not size[4]
    is_idle = _NOTHING.fullmatch(text) or _RULE.fullmatch(text) or _REMARK.match(text)
    return len(text) <= LONGEST_LINE and not (is_size or is_idle)


def scan(lines: list[str], columns: Columns | None) -> Iterator[Item]:
    """What each line holds. Those that do not fit the columns are read as if there were none."""
    if columns is None:
        yield from _scan(lines, 1)
        return
    header = lines[columns.header]
    yield from _scan(lines[: columns.header.start], 1)
    unread = at = columns.header.stop
    # `#2,` starts a row with that id, unless other rows show that it is row 2 commented out.
    hashed = all(row[1] for row in map(_NUMBERED_ROW.match, lines[at : at + _TOP]) if row)
    while at < len(lines):
        row, end = None, at + 1
        if repeated := lines[at : at + len(header)] == header:
            end = at + len(header)
        elif _is_record(lines[at]) or (hashed and _NUMBERED_ROW.match(lines[at])):
            fields, end = record(lines, at, columns.mark)
            row = columns.read_row(fields, at + 1)
        if row or repeated:
            yield from _scan(lines[unread:at], unread + 1)
            yield from [row] if row else []
            unread = end
        at = end
    yield from _scan(lines[unread:], unread + 1)


def _scan(lines: list[str], first: int) -> Iterator[Item]:
    """With `GAP` for an empty line or the end of a nested list."""
    for line, content in _numbered(tidy("\n".join(lines), first), first) if lines else ():
        if _NOTHING.fullmatch(content):
            yield GAP
            continue
        if _RULE.fullmatch(content):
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
        for piece in _pieces(content):
            if piece is GAP:
                yield GAP
            elif len(piece) > LONGEST_LINE:
                raise LineError(line, "the line is too long for a board: put one on each line")
            else:
                yield read_row(piece, line) or Title(line, content.strip())


def _reads_on(size: re.Match[str]) -> bool:
    """Whether a line only starts like a size, as the row `4 x 6 7` does."""
    spaced = size.end(2) + 1 != size.start(3)
    return not size[3] or (spaced and not size[1] and size.string[size.end(3)] != ":")


def size_line(line: int, rows: int, cols: int) -> SizeLine:
    try:
        return SizeLine(line, as_shape((rows, cols)))
    except ValueError as error:
        raise LineError(line, str(error)) from None


def _numbered(text: str, line: int) -> Iterator[tuple[int, str]]:
    for content in text.split("\n"):
        yield line, content.replace(JOINED, " ")
        line += 1 + content.count(JOINED)


def _pieces(content: str) -> Iterator[str | None]:
    """A line of nested lists, as one piece for each innermost list."""
    if not BRACKET.search(content):
        yield content
        return
    split = INNERMOST.split(content)
    lists, between = split[1::2], split[::2]
    named = between[0].rpartition("=")[2]  # board = [[...
    if lists and all(map(_NOTHING.fullmatch, [named, *between[1:]])):
        for inner, after in zip(lists, between[1:], strict=True):
            if not _NOTHING.fullmatch(inner):
                yield inner
            if "]" in after or ")" in after or "}" in after:
                yield GAP
    elif len(lists) > 1 and all(map(_NOTHING.fullmatch, between[1:-1])):
        before, after = (BRACKET.sub("", end).strip(" \t,;\"'") for end in (split[0], split[-1]))
        yield f"{before} {'/'.join(inner.replace(',', ' ') for inner in lists)} {after}"
    else:
        yield content
