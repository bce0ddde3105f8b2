"""Rows as boards: where each board starts, and whether it is a grid or a line."""

import contextlib
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from slide_env.notation.entry import EMPTY, LONGEST_LINE, Entry, LineError, Row, SizeLine, Title
from slide_env.notation.flat import read_lines
from slide_env.notation.grids import read_grids
from slide_env.notation.lines import GAP, Item, find_header, scan, size_line
from slide_env.rules import MAX_SIDE, SIDES, Shape, shape_name

_TRIAL = 4000  # lines
_WORDS = re.compile(r"(?:[ ,;\t]*+[a-z_]++){3,}+\W*+", re.IGNORECASE)
_COUNT = re.compile(r'(?:\s*+#.*)*+[\s"]*+([0-9]{1,6})[ \t,;"]*+(?:#.*)?\n')


def read_entries(text: str, size: Shape | None, any_goal: bool = False) -> list[Entry]:
    """The boards of a text. A number alone at its top is their size, or else their count."""
    count = _COUNT.match(text)
    if not count or len(text) > LONGEST_LINE * int(count[1]):
        return _read_text(text, size, any_goal)
    rest: list[Entry] | LineError
    try:
        rest = _read_text(text[: count.start(1)] + text[count.end(1) :], size, any_goal)
    except LineError as error:
        rest = error
    if isinstance(rest, list) and len(rest) == int(count[1]):
        return rest
    try:
        return _read_text(text, size, any_goal)
    except LineError as error:
        if isinstance(rest, LineError):  # the reading that gets further is the likelier
            raise max(error, rest, key=lambda one: one.line) from None
        found = f"nor is {count[1]} the count of the boards, which is {len(rest):,}"
        raise LineError(error.line, f"{error.cause}; {found}") from None


def _read_text(text: str, size: Shape | None, any_goal: bool) -> list[Entry]:
    lines = text.split("\n")
    columns = find_header(lines)

    def items() -> Iterator[Item]:
        for item in scan(lines, columns):
            if isinstance(item, Row):
                item.any_goal = any_goal
            elif isinstance(item, Title) and set("12345678") <= set(item.text):
                in_table = columns and item.line > columns.header.stop
                if in_table or re.search(r"[,;\t]\d{9}", item.text):  # a row, however wordy
                    raise _stray(item)
            yield item

    try:
        if len(text) > _TRIAL * 20:
            _try_the_start(list(islice(items(), _TRIAL)), size)
        return _read_either_way(items, size)
    except LineError as error:
        hint = columns.misfit(lines, error.line) if columns else ""
        if not columns and error.line > 1 and _WORDS.fullmatch(lines[error.line - 2]):
            hint = f". If line {error.line - 1} is a header, call the board's column 'board'"
        raise LineError(error.line, error.cause + hint) from None


def _try_the_start(items: list[Item], size: Shape | None) -> None:
    """Refuse a long text that is something else altogether, without reading all of it."""
    try:
        _read_either_way(lambda: items, size)
    except LineError as error:
        lines = [item.line for item in items if item is not GAP]
        if error.line < lines[len(lines) // 2]:  # later, it may come of cutting the text short
            raise


def _read_either_way(items: Callable[[], Iterable[Item]], size: Shape | None) -> list[Entry]:
    try:
        return _read(items(), size)
    except LineError:
        # Empty lines usually end a grid, but some text has them between its rows too.
        with contextlib.suppress(LineError):
            return _read((item for item in items() if item is not GAP), size)
        raise


def _read(items: Iterable[Item], size: Shape | None) -> list[Entry]:
    entries: list[Entry] = []
    stated: SizeLine | None = None  # lasts for boards in a line, which may need it
    fresh = False  # and must fit the first grid under it
    title: Title | None = None
    after_rows = intrudes = False
    for block in _blocks(items):
        if isinstance(block, SizeLine):
            if size not in (None, block.shape):
                given = f"{shape_name(block.shape)}, not {shape_name(size)}"
                raise LineError(block.line, f"the size given here is {given}")
            stated, fresh = block, True
        elif isinstance(block, Title):
            title, intrudes = title or block, intrudes or after_rows
        elif block is not GAP:
            grids = read_grids(block, size)
            if grids and fresh and stated and grids[0].shape != stated.shape:
                raise LineError(
                    stated.line,
                    f"the size given here is {shape_name(stated.shape)}, but the grid under it "
                    f"is {shape_name(grids[0].shape)}",
                )
            if title and intrudes and not grids:  # amid a list, it may be a damaged board
                raise _stray(title)
            lasting = stated.shape if stated and (fresh or not block[0].widths) else None
            entries += grids or read_lines(block, size or lasting)
            title, fresh, intrudes = None, False, False
        after_rows = isinstance(block, list)
    if title:
        raise _stray(title)
    if stated and fresh:
        raise LineError(stated.line, "this gives a size, but no board follows it")
    return entries


def _stray(title: Title) -> LineError:
    return LineError(
        title.line,
        f"{reprlib.repr(title.text)} is not a board: write one like 1 2 3/4 5 6/7 8 0, "
        "or put # before a comment",
    )


def _blocks(items: Iterable[Item]) -> Iterator[list[Row] | SizeLine | Title | None]:
    """Each run of rows as a list, and everything else as it is."""
    rows: list[Row] = []
    for item in items:
        if isinstance(item, Row):
            rows.append(item)
        else:
            yield from _with_size_lines(rows)
            yield item
            rows = []
    yield from _with_size_lines(rows)


def _with_size_lines(rows: list[Row]) -> Iterator[list[Row] | SizeLine]:
    """Pick out the lines like `3` and `3 4`, which only their neighbours tell from short rows."""
    if len(rows) > 3 and all(len(row.cells) == 1 for row in rows):  # np.savetxt of a flat board
        rows = [Row(rows[0].line, [row.cells[0] for row in rows], only_tiles=True)]
    start = 0
    for at, row in enumerate(rows):
        if (row.as_size or row.filled <= 2) and (shape := _size_given(rows, start, at)):
            if at > start:
                yield rows[start:at]
            yield size_line(row.line, *shape)
            start = at + 1
    if rows[start:]:
        yield rows[start:]


def _size_given(rows: list[Row], start: int, at: int) -> Shape | None:
    row = rows[at]
    numbers = [cell for cell in row.cells if cell != EMPTY]
    if not row.as_size and not (numbers and all(number in SIDES for number in numbers)):
        return None
    shape = row.as_size or (numbers[0], numbers[-1])
    below = rows[at + 1 : at + 1 + shape[0]]
    tiles = sorted(cell for other in below for cell in other.cells if cell > 0)
    # In a stack of grids two tiles wide, any few rows may happen to make a board.
    in_stack = len(numbers) == shape[1] == 2 and (at > start or (len(rows) - at - 1) % shape[0])
    cells = shape[0] * shape[1]
    if tiles in (list(range(1, cells)), list(range(1, cells + 1))) and not in_stack:
        return shape  # a whole board follows that does not need this line
    # Otherwise it is a row of the grid, if it is as wide as one.
    beside = rows[max(start, at - 1) : at] + below[:2]
    widths = {len(numbers), len(numbers) + (EMPTY in row.cells)}
    fits = any(other.filled in widths or len(other.cells) in widths for other in beside)
    if fits or (not row.as_size and (at > start or _lacks_a_tile(numbers, rows, at))):
        return None
    return shape


def _lacks_a_tile(numbers: list[int], rows: list[Row], at: int) -> bool:
    """Whether these numbers are rather the first row of the grid under them, one tile short."""
    below = rows[at + 1 : at + MAX_SIDE]
    cells = numbers + [cell for row in below for cell in row.cells]
    one_short = {len(row.cells) for row in below} == {len(numbers) + 1}
    return one_short and len(set(cells)) == len(cells) and max(cells) <= len(cells)
