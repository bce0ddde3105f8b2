"""The table of notations. To add one, write its reader here and give it a line in `NOTATIONS`."""

import contextlib
import re
from functools import cached_property

from slide_env.notation.blocks import grid_height, read_lines
from slide_env.notation.entries import Entry, LineError, Readers, agreed_reading, agreed_size
from slide_env.notation.plain import read_plain
from slide_env.notation.records import read_json, read_table
from slide_env.notation.rows import Row, read_runs
from slide_env.rules import MAX_SIDE, SIDES, Shape

_COUNT = re.compile(r"[\s,;]*+(?:(\d\d?)[\s,;]++(\d\d?)[\s,;]++)?(\d{1,6})[\s,;]*+")


class Source:
    """What a reader is given. The rows are made once, when a reader first needs them."""

    def __init__(self, text: str, size: Shape | None) -> None:
        self.text, self.size = text, size

    @cached_property
    def runs(self) -> list[list[Row]]:
        return read_runs(self.text)

    @cached_property
    def rows(self) -> list[Row]:
        """Without the titles."""
        return [row for run in self.runs for row in run if row.cells]


def read_entries(text: str, size: Shape | None) -> list[Entry]:
    """The boards of a text, from the first group of notations that recognises it."""
    source = Source(text, size)
    return next(filter(None, (agreed_reading(group, source) for group in NOTATIONS)), [])


def _column(source: Source) -> list[Entry] | None:
    """`np.savetxt` writes a flat board with one tile on each line."""
    rows = source.rows
    if len(rows) < 4 or any(len(row.cells) > 1 for row in rows):
        return None
    tiles = [row.cells[0] for row in rows]
    return read_lines([Row(rows[0].line, "", tiles, goals=())], source.size)


def _grids_or_lines(source: Source) -> list[Entry] | None:
    top = [row.text.strip() for row in source.rows[:2]]
    if len(source.rows) > 1000 and top[0].isdigit() and len(top[0]) == 4 != len(top[1]):
        return None  # a count such as 1023, which is also a 2x2 board
    return read_plain(source.runs, source.size)


def _split_grids(source: Source) -> list[Entry] | None:
    """Grids with empty lines or comments between their rows."""
    if len(source.runs) > 1 and min(map(len, source.runs)) < grid_height(source.rows):
        with contextlib.suppress(LineError):  # the error with the gaps left in is clearer
            return read_plain([[row for run in source.runs for row in run]], source.size)
    return None


def _counted(source: Source) -> list[Entry] | None:
    """Boards under their count, or under their width, height and count."""
    top = _COUNT.fullmatch(source.rows[0].text) if len(source.rows) > 1 else None
    if top is None or len(source.rows) > int(top[3]) * (MAX_SIDE + 2):
        return None
    first, count, size = source.rows[0], int(top[3]), source.size
    if top[1]:
        width, height = int(top[1]), int(top[2])
        fits = width == height or len(source.rows) - 1 in (count, count * height)
        if not (fits and width in SIDES and height in SIDES):  # it is the top row of a grid
            return None
        size = agreed_size((height, width), size, first.line)
    entries = read_plain([[row for row in run if row is not first] for run in source.runs], size)
    if len(entries) != count:
        raise LineError(first.line, f"the count is {count:,}, but there are {len(entries):,}")
    return entries


NOTATIONS: list[Readers] = [
    {"JSON": lambda source: read_json(source.text, source.size)},
    {"a table": lambda source: read_table(source.text, source.size)},
    {"a column of tiles": _column},
    {
        "grids or lines": _grids_or_lines,
        "grids with gaps between their rows": _split_grids,
        "boards under their count": _counted,
    },
]
"""The groups are tried in turn. Notations that can look alike share a group, and must agree."""
