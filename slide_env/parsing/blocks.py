"""A run of rows as boards: either grids, or one board on each line."""

import math
from collections import defaultdict
from functools import partial

from slide_env.parsing.entries import Entry, LineError, checked_tiles, is_arrangement, readings
from slide_env.parsing.rows import EMPTY, TOKEN, Row, read_length
from slide_env.rules import MAX_SIDE, SIDES, Shape, shape_name


def count_boards(rows: list[Row]) -> int:
    """Every board holds the tiles 1, 2 and 3 once."""
    return sorted(sum(row.cells.count(tile) for row in rows) for tile in (1, 2, 3))[1]


def grid_height(rows: list[Row]) -> int:
    """How many rows each board takes."""
    if len(rows) < 2 or rows[0].widths:
        return 1
    return max(round(len(rows) / max(count_boards(rows), 1)), 1)


def read_block(rows: list[Row], size: Shape | None) -> list[Entry]:
    height = grid_height(rows)
    if height == 1:
        return read_lines(rows, size)
    return [_grid(rows[at : at + height], size) for at in range(0, len(rows), height)]


def _grid(rows: list[Row], size: Shape | None) -> Entry:
    grid = [row.cells for row in rows]
    if any(EMPTY in cells for cells in grid):
        left, right = min(map(_margin, grid)), min(_margin(cells[::-1]) for cells in grid)
        end = max(len(cells) - _margin(cells[::-1]) for cells in grid)
        grid = [[max(c, 0) for c in cells[left : min(end, len(cells) - right)]] for cells in grid]
    widths = list(map(len, grid))
    width, tiles = max(widths, key=widths.count), [tile for cells in grid for tile in cells]
    for row, found in zip(rows, widths, strict=True):
        if found != width:
            hint = "" if 0 in tiles else "; write the blank as 0 or _"
            cause = f"the grid is ragged: this row has {found} tiles where others have {width}"
            raise LineError(row.line, cause + hint)
    line = rows[0].line
    if not is_arrangement(tiles):  # name the line of the first tile that is wrong
        highest = len(tiles) - (0 in tiles)
        wrong = (at for at, tile in enumerate(tiles[:999]) if tile in tiles[:at] or tile > highest)
        line = rows[next(wrong, 0) // width].line
    shape = len(rows), width
    return Entry(checked_tiles(tiles, shape, line, size), shape, line)


def read_lines(rows: list[Row], size: Shape | None) -> list[Entry]:
    """Lines of the same form are read together, so that a mistyped one cannot pass as another."""
    forms = defaultdict(list)
    for index, cells in enumerate(_without_empty_cells(rows)):
        row = rows[index]
        forms[len(cells), row.widths, row.id is None].append((index, row, cells))
    entries: dict[int, Entry] = {}
    for group in forms.values():
        indices, alike, lines = map(list, zip(*group, strict=True))
        entries.update(zip(indices, _read_alike(alike, lines, size), strict=True))
    return [entries[index] for index in range(len(rows))]


def _read_alike(rows: list[Row], lines: list[list[int]], size: Shape | None) -> list[Entry]:
    count, first = len(lines[0]), rows[0]
    # A line that could be nothing but tiles has no id or length, as in `9 1 2 3 4 5 6 7 0 8`.
    is_whole = all(map(is_arrangement, lines))
    is_whole |= len(rows) == 1 and len(set(first.widths)) == 1 and max(lines[0]) <= count
    fits = _shape(first, count, 0, 0, size) or (not size and not first.widths and _shapes(count))
    is_alone = first.goals is not None or (is_whole and fits)
    found = readings(_BOARD_ALONE if is_alone else _LAYOUTS, rows, lines, size)
    if not found:
        raise LineError(first.line, _why_no_shape(lines[0], first.widths, size))
    (name, entries), *others = found.items()
    for other_name, other in others:
        if other != entries:
            cause = f"this reads both as {name} and as {other_name}"
            raise LineError(first.line, f"{cause}: put : after an id, and / between rows")
    return entries


def _read_layout(
    rows: list[Row], lines: list[list[int]], size: Shape | None, has_id: int, has_length: int
) -> list[Entry] | None:
    end = len(lines[0]) - has_length
    shape = _shape(rows[0], len(lines[0]), has_id, has_length, size)
    # The highest number is the blank only where there is no other.
    drops_blank = all(0 in cells and 0 not in cells[has_id:end] for cells in lines)
    if shape is None or drops_blank or (has_id and rows[0].id):
        return None
    entries = []
    for row, cells in zip(rows, lines, strict=True):
        tiles = checked_tiles(cells[has_id:end], shape, row.line, size)
        name, length = str(cells[0]) if has_id else row.id, cells[-1] if has_length else row.length
        if has_length and length == 0:  # `-` and `-1` read as 0, too
            length = read_length(TOKEN.findall(row.text)[-1], row.line)
        entries.append(Entry(tiles, shape, row.line, name, length, row.goals))
    return entries


_BOARD_ALONE = {"a board alone": partial(_read_layout, has_id=0, has_length=0)}
_LAYOUTS = _BOARD_ALONE | {
    "an id and a board": partial(_read_layout, has_id=1, has_length=0),
    "a board and a length": partial(_read_layout, has_id=0, has_length=1),
    "an id, a board and a length": partial(_read_layout, has_id=1, has_length=1),
}


def _shape(row: Row, count: int, has_id: int, has_length: int, size: Shape | None) -> Shape | None:
    if row.widths:
        widths = [row.widths[0] - has_id, *row.widths[1:-1], row.widths[-1] - has_length]
        widths = [width for width in widths if width]
        is_even = len(set(widths)) == 1 and (len(widths) > 1 or not (has_id or has_length))
        return (len(widths), widths[0]) if is_even else None
    count -= has_id + has_length
    rows, cols = size or (math.isqrt(max(count, 0)),) * 2
    return (rows, cols) if rows * cols == count and rows in SIDES else None


def _shapes(count: int) -> list[str]:
    shapes = [(rows, count // rows) for rows in SIDES if count / rows in SIDES]
    return [shape_name(shape) for shape in sorted(shapes, key=sum)]


def _why_no_shape(cells: list[int], widths: tuple[int, ...], size: Shape | None) -> str:
    if widths:
        return f"the board is ragged: its rows have {', '.join(map(str, widths))} tiles"
    rows, cols = size or (math.isqrt(len(cells) + 1),) * 2
    missing = set(range(rows * cols)) - set(cells)
    count = f"a {rows}x{cols} board has {rows * cols} cells, not {len(cells)}"
    if len(cells) > 2 and len(cells) + 1 == rows * cols and len(missing) == 1:
        name = "the blank (0)" if 0 in missing else f"tile {missing.pop()}"
        return f"{name} is missing: {count}. If the board is not square, give its size"
    for tiles in (cells, cells[1:], cells[:-1], cells[1:-1]):
        if not size and is_arrangement(tiles) and (names := _shapes(len(tiles))):
            return (
                f"{len(tiles)} tiles in a line could be {' or '.join(names)}: put / between the "
                f"rows, or give the size (--size {names[0]}, on a line above, or to read_boards)"
            )
    if len(cells) > MAX_SIDE**2:
        return f"{len(cells)} numbers are too many: the largest size is {MAX_SIDE}x{MAX_SIDE}"
    return count if size else f"no square board has {len(cells)} cells: is one missing or extra?"


def _without_empty_cells(rows: list[Row]) -> list[list[int]]:
    """Cut off the empty margins of each line, and read any other empty cell as the blank."""
    lines = [row.cells for row in rows]
    if not any(EMPTY in cells for cells in lines):
        return lines
    margins = [(_margin(cells), _margin(cells[::-1])) for cells in lines]
    if not all(0 in cells for cells in lines):  # the blank is an empty cell, maybe at an end
        left, right = (min(side) for side in zip(*margins, strict=True))
        if not any(EMPTY in cells[left : len(cells) - right] for cells in lines):
            if left and right:
                raise LineError(rows[0].line, "the blank could be at either end: write it as 0")
            left, right = max(left - 1, 0), max(right - 1, 0)
        margins = [(left, right)] * len(rows)
    return [
        [max(cell, 0) for cell in (cells if row.widths else cells[left : len(cells) - right])]
        for row, cells, (left, right) in zip(rows, lines, margins, strict=True)
    ]


def _margin(cells: list[int]) -> int:
    """How many empty cells the row starts with."""
    return next((at for at, cell in enumerate(cells) if cell != EMPTY), len(cells))
