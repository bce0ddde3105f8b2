"""Rows as boards: where each board starts, and whether it is a grid or a line."""

import contextlib
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator

from slide_env.notation.entry import (
    EMPTY,
    Entry,
    LineError,
    Row,
    SizeLine,
    Title,
    is_arrangement,
    make_board,
)
from slide_env.notation.flat import margin, read_lines
from slide_env.notation.lines import GAP, scan, size_line
from slide_env.rules import MAX_SIDE, MIN_SIDE, Shape, shape_name

_Item = Row | SizeLine | Title | None
_SIDES = range(MIN_SIDE, MAX_SIDE + 1)


def read_entries(text: str, size: Shape | None) -> list[Entry]:
    try:
        return _read(scan(text), size)
    except LineError:
        # Empty lines usually end a grid, but some text has them between its rows too.
        with contextlib.suppress(LineError):
            return _read((item for item in scan(text) if item is not GAP), size)
        raise


def _read(items: Iterable[_Item], size: Shape | None) -> list[Entry]:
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
            title, intrudes = block, intrudes or after_rows
        elif block is not GAP:
            grids = _read_grids(block, size)
            if grids and fresh and stated and grids[0].board.shape != stated.shape:
                raise LineError(
                    stated.line,
                    f"the size given here is {shape_name(stated.shape)}, but the grid under it "
                    f"is {shape_name(grids[0].board.shape)}",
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


def _blocks(items: Iterable[_Item]) -> Iterator[list[Row] | SizeLine | Title | None]:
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
    start = 0
    for at, row in enumerate(rows):
        if (row.as_size or _filled(row) <= 2) and (shape := _size_given(rows, start, at)):
            if at > start:
                yield rows[start:at]
            yield size_line(row.line, *shape)
            start = at + 1
    if rows[start:]:
        yield rows[start:]


def _size_given(rows: list[Row], start: int, at: int) -> Shape | None:
    row = rows[at]
    numbers = [cell for cell in row.cells if cell != EMPTY]
    if not row.as_size and not (numbers and all(number in _SIDES for number in numbers)):
        return None
    shape = row.as_size or (numbers[0], numbers[-1])
    below = rows[at + 1 : at + 1 + shape[0]]
    tiles = sorted(cell for other in below for cell in other.cells if cell > 0)
    # In a stack of grids two tiles wide, any few rows may happen to make a board.
    in_stack = len(numbers) == shape[1] == 2 and (at > start or (len(rows) - at - 1) % shape[0])
    if tiles == list(range(1, shape[0] * shape[1])) and not in_stack:
        return shape  # a whole board follows that does not need this line
    # Otherwise it is a row of the grid, if it is as wide as one.
    beside = rows[max(start, at - 1) : at] + below[:2]
    widths = {len(numbers), len(numbers) + (EMPTY in row.cells)}
    fits = any(_filled(other) in widths or len(other.cells) in widths for other in beside)
    return None if fits or (at > start and not row.as_size) else shape


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count(EMPTY)


def _read_grids(rows: list[Row], size: Shape | None) -> list[Entry]:
    """The grids in a run of rows, or nothing if it holds one board a line."""
    if len(rows) == 1 or any(row.widths for row in rows[:MAX_SIDE]):
        return []
    sample = rows[: 4 * MAX_SIDE]
    width = max(map(_filled, sample))
    tiles = [cell for row in sample for cell in row.cells if cell > 0]
    repeats = 4 * len(set(tiles)) <= 3 * len(tiles)
    if repeats and width > 3 and (width > MAX_SIDE or all(0 in row.cells for row in sample)):
        return []
    try:
        grid = _squared(rows)
        height = _height(grid)
        return [_grid(grid[at : at + height], size) for at in range(0, len(grid), height)]
    except LineError:
        # Report the mistake in the terms of the likelier reading.
        with_blank = sum(min(row.cells) <= 0 and len(row.cells) > 3 for row in sample)
        if repeats and (2 * with_blank >= len(sample) or (len(rows) == 2 and width > 8)):
            return []
        raise


def _squared(rows: list[Row]) -> list[Row]:
    """The rows at one width, with empty margins cut off and other empty cells as the blank."""
    left = min(margin(row.cells) for row in rows)
    has_empty = any(EMPTY in row.cells for row in rows)
    widths = Counter(map(_filled, rows))
    width = max(widths) if has_empty else widths.most_common(1)[0][0]
    squared = []
    for row in rows:
        cells = row.cells[left:]
        if _filled(row) == width:
            cells = [cell for cell in cells if cell != EMPTY]
        elif all(cell == EMPTY for cell in cells[width:]):
            cells = [max(cell, 0) for cell in cells[:width]]
        if len(cells) != width:
            hint = "; write the blank as 0 or _" * all(0 not in other.cells for other in rows)
            raise LineError(
                row.line,
                f"the grid is ragged: this row has {len(cells)} "
                f"tile{'s' * (len(cells) != 1)} where others have {width}{hint}",
            )
        squared.append(Row(row.line, cells))
    return squared


def _height(rows: list[Row]) -> int:
    """All the rows, unless there are several grids with no empty line between."""
    width = len(rows[0].cells)
    for height in range(min(len(rows) - 1, MAX_SIDE), 1, -1):
        tiles = [cell for row in rows[:height] for cell in row.cells]
        if is_arrangement(tiles) and max(rows[height].cells) < width * height <= (
            width * len(rows) // 2
        ):
            return height
    return len(rows)


def _grid(rows: list[Row], size: Shape | None) -> Entry:
    tiles = [cell for row in rows for cell in row.cells]
    shape = len(rows), len(rows[0].cells)
    if not is_arrangement(tiles) and max(shape) <= MAX_SIDE:
        try:
            make_board(tiles, shape, rows[0].line, None)
        except LineError as error:
            cause = f"{error.cause} (read as a {shape_name(shape)} grid)"
            raise LineError(_first_wrong(rows, len(tiles)), cause) from None
    return Entry(make_board(tiles, shape, rows[0].line, size), rows[0].line)


def _first_wrong(rows: list[Row], cells: int) -> int:
    """The line of the first tile that is too large, or else of the first repeat."""
    placed = [(tile, row.line) for row in rows for tile in row.cells]
    tiles = [tile for tile, _ in placed]
    large = [line for tile, line in placed if tile >= cells]
    repeated = [line for at, (tile, line) in enumerate(placed) if tile in tiles[:at]]
    return (large or repeated)[0]
