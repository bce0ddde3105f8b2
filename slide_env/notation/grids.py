"""Boards that take a line for each row."""

from collections import Counter

from slide_env.notation.entry import EMPTY, Entry, LineError, Row, checked_board, is_arrangement
from slide_env.notation.flat import margin
from slide_env.rules import MAX_SIDE, Shape, shape_name


def read_grids(rows: list[Row], size: Shape | None) -> list[Entry]:
    """The grids in a run of rows, or nothing if it holds one board a line."""
    if len(rows) == 1 or any(row.widths or row.goals for row in rows[:MAX_SIDE]):
        return []
    sample = rows[: 4 * MAX_SIDE]
    width = max(row.filled for row in sample)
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
        with_blank = sum(_is_whole(row.cells) for row in sample)
        if repeats and (2 * with_blank >= len(sample) or (len(rows) == 2 and width > 8)):
            return []
        raise


def _is_whole(cells: list[int]) -> bool:
    """Whether a line looks like a board: it has a blank, or it counts from 1 with none."""
    return len(cells) > 3 and (min(cells) <= 0 or {1, 2, 3, 4} <= set(cells))


def _squared(rows: list[Row]) -> list[Row]:
    """The rows at one width, with empty margins cut off and other empty cells as the blank."""
    left = min(margin(row.cells) for row in rows)
    has_empty = any(EMPTY in row.cells for row in rows)
    widths = Counter(row.filled for row in rows)
    width = max(widths) if has_empty else widths.most_common(1)[0][0]
    squared = []
    for row in rows:
        cells = row.cells[left:]
        if row.filled == width:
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
    for height in range(min(len(rows) - 1, MAX_SIDE), 1, -1):
        tiles = [cell for row in rows[:height] for cell in row.cells]
        restarts = max(rows[height].cells) <= max(tiles) and 2 * height <= len(rows)
        if restarts and is_arrangement(tiles):
            return height
    return len(rows)


def _grid(rows: list[Row], size: Shape | None) -> Entry:
    tiles = [cell for row in rows for cell in row.cells]
    shape = len(rows), len(rows[0].cells)
    if len(rows) > MAX_SIDE:
        raise LineError(
            rows[0].line,
            f"the grid that starts here has more than {MAX_SIDE} rows, the most that a board can: "
            "put an empty line between boards",
        )
    if not is_arrangement(tiles) and max(shape) <= MAX_SIDE:
        try:
            checked_board(tiles, shape, rows[0].line, None)
        except LineError as error:
            cause = f"{error.cause} (read as a {shape_name(shape)} grid)"
            raise LineError(_first_wrong(rows, len(tiles)), cause) from None
    return Entry(checked_board(tiles, shape, rows[0].line, size), shape, rows[0].line)


def _first_wrong(rows: list[Row], cells: int) -> int:
    """The line of the first tile that is too large, or else of the first repeat."""
    placed = [(tile, row.line) for row in rows for tile in row.cells]
    tiles = [tile for tile, _ in placed]
    large = [line for tile, line in placed if tile >= cells + (0 not in tiles)]
    repeated = [line for at, (tile, line) in enumerate(placed) if tile in tiles[:at]]
    return (large or repeated)[0]
