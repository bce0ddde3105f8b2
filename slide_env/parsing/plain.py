"""Plain text: blocks of rows, with titles and size lines between them."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress

from slide_env.parsing.blocks import grid_height, read_block, read_lines
from slide_env.parsing.entries import Entry, LineError, agreed_size, readings
from slide_env.parsing.hashes import mark_blanks
from slide_env.parsing.labels import refuse_labelled_goal, under_headers
from slide_env.parsing.rows import EMPTY, Row, read_runs
from slide_env.rules import MAX_SIDE, SIDES, Shape

_COUNT = re.compile(r"[\s,;]*+(?:(\d\d?)[\s,;]++(\d\d?)[\s,;]++)?(\d{1,6})[\s,;]*+")
_SIZE = re.compile(r"[\s,;]*+(?:size|n)?[\s:=]*+(\d\d?)(?:[\s,;x\u00d7]++(\d\d?))?[\s,;]*+", re.I)


def read_plain(text: str, size: Shape | None) -> list[Entry]:
    runs = read_runs(mark_blanks(text, size))
    rows = [row for run in runs for row in run if row.cells]  # without the titles
    if len(rows) >= 4 and all(len(row.cells) == 1 for row in rows):  # np.savetxt of a flat board
        return read_lines([Row(rows[0].line, "", [row.cells[0] for row in rows], goals=())], size)
    readers = {
        "boards under their count": _counted,  # first, as a count such as 1023 is also a 2x2 board
        "grids or lines": lambda runs, _, size: _read_blocks(runs, size),
        "grids with gaps between their rows": _split_grids,
    }
    entries = next(iter(readings(readers, runs, rows, size).values()), [])
    if len(entries) > 1:
        refuse_labelled_goal(text)
    if all(entry.length is None for entry in entries):
        return entries
    top = enumerate(text.split("\n", entries[0].line - 1)[:-1], 1)  # with its comments
    titles = [(row.line, row.text) for run in runs for row in run if not row.cells]
    return under_headers(entries, [*top, *titles])


def _split_grids(runs: list[list[Row]], rows: list[Row], size: Shape | None) -> list[Entry]:
    if len(runs) > 1 and min(map(len, runs)) < grid_height(rows):
        with suppress(LineError):  # the error with the gaps left in is clearer
            return _read_blocks([[row for run in runs for row in run]], size)
    return []


def _counted(runs: list[list[Row]], rows: list[Row], size: Shape | None) -> list[Entry]:
    """Boards under their count, or under their width, height and count."""
    top = _COUNT.fullmatch(rows[0].text) if len(rows) > 1 else None
    if top is None or len(rows) > int(top[3]) * (MAX_SIDE + 2):
        return []
    first, count = rows[0], int(top[3])
    if top[1]:
        width, height = int(top[1]), int(top[2])
        fits = width == height or len(rows) - 1 in (count, count * height)
        if not (fits and width in SIDES and height in SIDES):  # it is the top row of a grid
            return []
        size = agreed_size((height, width), size, first.line)
    entries = _read_blocks([[row for row in run if row is not first] for run in runs], size)
    if len(entries) != count:
        raise LineError(first.line, f"the count is {count:,}, but there are {len(entries):,}")
    return entries


def _read_blocks(runs: list[list[Row]], size: Shape | None) -> list[Entry]:
    entries: list[Entry] = []
    stated, above = None, list[Row]()
    for run in runs:
        for block, shape in _blocks(run):
            if shape or not block[0].cells:
                stated = agreed_size(shape, size, block[0].line) if shape else stated
                above += block
                continue
            titles = [row for row in above if not _SIZE.fullmatch(row.text)]
            is_grid = bool(above or stated) and grid_height(block) > 1
            if titles and entries and titles[0].line == entries[-1].line + 1 and not is_grid:
                raise _not_a_board(titles[0])  # amid a list, it may be a damaged board
            # A size is for the boards under it, and for later ones that do not show their own.
            needs_size = len(titles) < len(above) or not (is_grid or block[0].widths)
            entries += read_block(block, stated if stated and needs_size else size)
            above = []
    if above:
        raise _not_a_board(above[0])
    return entries


def _not_a_board(row: Row) -> LineError:
    cause = f"{reprlib.repr(row.text.strip())} is not a board"
    return LineError(row.line, f"{cause}: write one like 1 2 3/4 5 6/7 8 0, or put # before a note")


def _blocks(run: list[Row]) -> Iterator[tuple[list[Row], Shape | None]]:
    """Each title and each size line is a block of its own. A size line comes with its size."""
    start = 0
    for at, row in enumerate(run):
        shape = _stated_size(run, start, at)
        if shape or not row.cells:
            if at > start:
                yield run[start:at], None
            yield [row], shape
            start = at + 1
    if run[start:]:
        yield run[start:], None


def _stated_size(run: list[Row], start: int, at: int) -> Shape | None:
    """The size on a line such as `3`, `3 4` or `3x4`, unless the line is a row of a grid."""
    match = _SIZE.fullmatch(run[at].text)
    if not match or not all(int(side) in SIDES for side in match.groups("2")):
        return None
    rows, cols = int(match[1]), int(match[2] or match[1])
    beside = run[max(start, at - 1) : at] + run[at + 1 : at + 2]
    is_narrow = all(_filled(row) > _filled(run[at]) + 1 for row in beside if row.cells)
    if is_narrow or len(run[at].cells) < 2 or match[1] == match[2]:
        return rows, cols
    # The line could be a row. It is a size only if whole grids follow that do not need it.
    below = sorted(cell for row in run[at + 1 : at + 1 + rows] for cell in row.cells if cell > 0)
    is_whole = below in (list(range(1, rows * cols)), list(range(1, rows * cols + 1)))
    in_stack = cols == 2 and (at > start or (len(run) - at - 1) % rows)
    return (rows, cols) if is_whole and not in_stack else None


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count(EMPTY)
