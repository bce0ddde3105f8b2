"""One board a line, with or without an id before it and a length after it."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from slide_env import rules
from slide_env.notation.entry import EMPTY, Entry, LineError, Row, checked_board, is_arrangement
from slide_env.rules import MAX_SIDE, MIN_SIDE, SIDES, Shape, shape_name

_Ends = tuple[int, int]  # how many numbers stand before the tiles, and how many after
_ENDS = [(0, 0), (1, 0), (0, 1), (1, 1)]


def read_lines(rows: list[Row], size: Shape | None) -> list[Entry]:
    """Lines of one length share one layout, so that a mistyped line cannot pass as another."""
    rows = _settle_empty_cells(rows)
    alike = defaultdict(list)
    for row in rows:
        alike[_form(row)].append(row)
    layouts = {form: _layout(group, size) for form, group in alike.items()}
    return [_entry(row, *layouts[_form(row)], size) for row in rows]


def _form(row: Row) -> tuple[object, ...]:
    return len(row.cells), row.id is None, row.only_tiles, *(row.widths or ())


def _entry(row: Row, ends: _Ends, shape: Shape, size: Shape | None) -> Entry:
    try:
        tiles = checked_board(_tiles(row, ends), shape, row.line, size)
    except LineError as error:
        if ends == (0, 0):
            raise
        parts = ["an id"] * ends[0] + [f"a {shape_name(shape)} board"] + ["a length"] * ends[1]
        raise LineError(row.line, f"{error.cause} (read as {', then '.join(parts)})") from None
    name = str(row.cells[0]) if ends[0] else row.id
    length = row.cells[-1] if ends[1] else row.length
    return Entry(tiles, shape, row.line, name, length, row.goals)


def _tiles(row: Row, ends: _Ends) -> list[int]:
    return row.cells[ends[0] : len(row.cells) - ends[1]]


def _layout(rows: list[Row], size: Shape | None) -> tuple[_Ends, Shape]:
    """The ends and the shape that suit most of these lines."""
    first = rows[0]
    allowed = [(0, 0)] if first.only_tiles else [e for e in _ENDS if not (e[0] and first.id)]
    shapes = {ends: shape for ends in allowed if (shape := _shape(first, ends, size))}
    sample = rows[:200]
    fits = {ends: sum(is_arrangement(_tiles(row, ends)) for row in sample) for ends in allowed}
    # 9 1 2 3 4 5 6 7 8 0 is a board of ten cells at least as likely as an id and a 3x3.
    unshaped = (0, 0) not in shapes and size is None and first.widths is None
    if not shapes or (unshaped and fits[0, 0] == len(sample) and _factors(len(first.cells))):
        raise LineError(first.line, _why_no_shape(first, allowed, size))
    best = max(shapes, key=lambda ends: (fits[ends], 0 in _tiles(first, ends)))
    if best != (0, 0) and not fits[best] and first.widths:
        raise LineError(first.line, _why_no_shape(first, allowed, size))
    either_end = (0, 1) in shapes and first.cells[0] == first.cells[-1]
    if best == (1, 0) and either_end and fits[1, 0] == fits[0, 1] == len(sample):
        best = _id_or_length(sample, shapes[1, 0], shapes[0, 1])
    elif best == (1, 1) and (0, 0) in shapes and len(rows) == fits[best] == 1:
        # The mistyped 2x3 board `5 3 2/1 0 5` may hold a whole 2x2 between its ends.
        if not _could_take(first, best, shapes[best]):
            best = 0, 0
    elif best == (0, 1) and len(rows) == fits[best] == 1 and first.id is None:
        extra = first.cells[-1]
        if extra < len(first.cells) and not _could_take(first, best, shapes[best]):
            raise LineError(
                first.line,
                f"there is one number too many for {shape_name(shapes[best])}: the last, {extra}, "
                "is repeated or extra, as it cannot be the board's optimal length",
            )
    return best, shapes[best]


def _id_or_length(rows: list[Row], after_id: Shape, before_length: Shape) -> _Ends:
    """For lines that start and end with the same number, so that either may be the tile."""
    if not all(_could_take(row, (0, 1), before_length) for row in rows):
        return 1, 0
    boards = np.array([checked_board(row.cells[1:], after_id, row.line, None) for row in rows])
    if not (rows[0].any_goal or rules.solvable(boards, after_id).all()):
        return 0, 1
    raise LineError(
        rows[0].line,
        f"either the first {rows[0].cells[0]} is an id or the last is a length: "
        "put a colon after an id, or / between the rows",
    )


def _could_take(row: Row, ends: _Ends, shape: Shape) -> bool:
    """Whether the Manhattan distance allows the last number as a length, blank first or last."""
    tiles = checked_board(_tiles(row, ends), shape, row.line, None)
    both = np.array([tiles, rules.half_turn(tiles)])
    spare = row.cells[-1] - rules.manhattan(both, shape)[rules.solvable(both, shape)]
    return row.any_goal or bool(((spare >= 0) & (spare % 2 == 0)).any())


def _shape(row: Row, ends: _Ends, size: Shape | None) -> Shape | None:
    """The shape of the line's board if it has these ends, or None if it cannot have them."""
    count = len(row.cells) - sum(ends)
    if row.widths:
        widths = [row.widths[0] - ends[0], *row.widths[1:-1], row.widths[-1] - ends[1]]
        widths = [width for width in widths if width]
        if len(set(widths)) != 1:
            return None
        # The mistyped `1 1/0 3` is not an id and a length around a board one tile wide.
        too_thin = any(ends) and min(len(widths), widths[0]) < MIN_SIDE
        return None if too_thin else (len(widths), widths[0])
    side = math.isqrt(max(count, 0))
    rows, cols = size or (side, side)
    return (rows, cols) if rows * cols == count and rows in SIDES else None


def _factors(count: int) -> list[str]:
    shapes = [(rows, cols) for rows in SIDES for cols in SIDES if rows * cols == count]
    return [shape_name(shape) for shape in sorted(shapes, key=lambda s: abs(s[0] - s[1]))]


def _why_no_shape(row: Row, allowed: list[_Ends], size: Shape | None) -> str:
    count = len(row.cells)
    if row.widths:
        widths = ", ".join(map(str, row.widths))
        return f"the board is ragged: its rows have {widths} tiles"
    for ends in allowed if size is None else []:
        tiles = _tiles(row, ends)
        side = math.isqrt(len(tiles) + 1)
        one_short = side * side == len(tiles) + 1
        if (
            is_arrangement(tiles)
            and (0 in tiles or not one_short)
            and (names := _factors(len(tiles)))
        ):
            short = f" (a {side}x{side} board would need tile {len(tiles)} too)"
            return (
                f"{len(tiles)} tiles in a line could be {' or '.join(names)}: put / between the "
                f"rows, or give the size (--size {names[0]}, size=, or a line '{names[0]}' above)"
            ) + short * one_short
    side = math.isqrt(count + 1)
    rows, cols = size or (side, side)
    missing = set(range(rows * cols)) - set(row.cells)
    if count > 2 and count + 1 == rows * cols and len(missing) == 1:
        tile = missing.pop()
        name = f"tile {tile}" if tile else "the blank (0)"
        return f"{name} is missing: a {rows}x{cols} board has {rows * cols} cells, not {count}"
    if size:
        return f"a board of size {shape_name(size)} has {rows * cols} cells, not {count}"
    if count > MAX_SIDE * MAX_SIDE:
        return f"{count} numbers are too many: the largest size is {MAX_SIDE}x{MAX_SIDE}"
    return (
        f"{count} number{'s' * (count != 1)} cannot make a square board: look for a missing or "
        "extra tile, or give the size, or put / between the rows"
    )


def _settle_empty_cells(rows: list[Row]) -> list[Row]:
    """Cut off the empty margins, and read any other empty cell as the blank."""
    if not any(EMPTY in row.cells for row in rows):
        return rows
    margins = [(margin(row.cells), margin(row.cells[::-1])) for row in rows]
    if not all(0 in row.cells for row in rows):  # the blank itself is empty, maybe at an end
        left, right = (min(side) for side in zip(*margins, strict=True))
        inner = [row.cells[left : len(row.cells) - right] for row in rows]
        if not any(EMPTY in cells for cells in inner):
            if left and right:
                raise LineError(rows[0].line, "the blank could be at either end: write it as 0")
            left, right = max(left - 1, 0), max(right - 1, 0)
        margins = [(left, right)] * len(rows)
    return [
        replace(row, cells=[max(cell, 0) for cell in row.cells[left : len(row.cells) - right]])
        if EMPTY in row.cells and not row.widths
        else replace(row, cells=[max(cell, 0) for cell in row.cells])
        for row, (left, right) in zip(rows, margins, strict=True)
    ]


def margin(cells: list[int]) -> int:
    """How many empty cells the row starts with."""
    return next((at for at, cell in enumerate(cells) if cell != EMPTY), len(cells))
