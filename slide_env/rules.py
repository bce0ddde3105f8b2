"""The rules of the puzzle, as the small tables that every engine and solver reads.

Cells are numbered row by row and 0 is the blank. An action names the way a *tile* slides:

    1 2 3             1 2 3
    4 . 6   --UP->    4 5 6
    7 5 8             7 . 8
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import is_whole, refuse, whole_pair

Shape: TypeAlias = tuple[int, int]
Size: TypeAlias = int | tuple[int, int]
Tiles: TypeAlias = NDArray[np.uint8]
_Array = TypeVar("_Array", bound=NDArray[Any])

MIN_SIDE, MAX_SIDE = 2, 15
SIDES = range(MIN_SIDE, MAX_SIDE + 1)
BLANK_LAST, BLANK_FIRST, SPIRAL = GOALS = ("blank-last", "blank-first", "spiral")
NO_MOVE = 4
"""Stands for the last move before any is made, in the tables that are indexed by it."""


class Action(IntEnum):
    """The way a tile slides into the blank."""

    UP = 0
    DOWN = 1
    LEFT = 2
    RIGHT = 3

    @property
    def opposite(self) -> "Action":
        """The move that undoes this one."""
        return Action(self ^ 1)


def as_action(value: object, name: str = "action") -> Action:
    # SB3's predict gives a 0-d array.
    number = value[()] if isinstance(value, np.ndarray) else value
    if not is_whole(number) or not 0 <= number <= 3:
        raise refuse(name, "0 (UP), 1 (DOWN), 2 (LEFT) or 3 (RIGHT)", value)
    return Action(int(number))


def as_shape(size: object) -> Shape:
    """`4` or `(3, 4)` as `(rows, cols)`."""
    shape = whole_pair(size)
    if shape is None or not MIN_SIDE <= min(shape) <= max(shape) <= MAX_SIDE:
        raise refuse("size", f"a side or (rows, cols), each from {MIN_SIDE} to {MAX_SIDE}", size)
    return shape


def parse_shape(text: object) -> Shape:
    """`as_shape`, which also takes the command line's `4` or `3x4`."""
    if not isinstance(text, str):
        return as_shape(text)
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[xX\u00d7]\s*([0-9]{1,9})\s*)?", text)
    if not match:
        raise refuse("size", f"like 4 or 3x4, each side from {MIN_SIDE} to {MAX_SIDE}", text)
    return as_shape((int(match[1]), int(match[2] or match[1])))


def parse_range(name: str, text: Any, *words: str) -> Any:
    """Text such as `20` or `1-30` as a number or a pair. `words` and other values pass through."""
    if not isinstance(text, str) or text in words:
        return text
    ends = re.fullmatch(r"([0-9]{1,18})(?: *(?:[-,:\u2013 ]|\.\.) *([0-9]{1,18}))?", text.strip())
    if not ends:
        raise refuse(name, " or ".join(["like 20 or 1-30", *words]), text)
    return (int(ends[1]), int(ends[2])) if ends[2] else int(ends[1])


def shape_name(shape: Shape) -> str:
    return f"{shape[0]}x{shape[1]}"


def check_tiles(tiles: list[Any], shape: Shape) -> None:
    """Raise `ValueError` unless these are the tiles of a board of this shape."""
    if len(tiles) != shape[0] * shape[1]:
        raise ValueError(
            f"a board of size {shape_name(shape)} has {shape[0] * shape[1]} cells, not {len(tiles)}"
        )
    last = len(tiles) - 1
    for tile in tiles:
        if not (type(tile) is int or is_whole(tile)) or not 0 <= tile <= last:
            raise refuse("each tile of this board", f"from 0 (the blank) to {last}", tile)
    if len(set(tiles)) <= last:
        repeated = Counter(tiles).most_common(1)[0][0]
        missing = min(set(range(last + 1)) - set(tiles))
        first, second = (f"tile {t}" if t else "the blank (0)" for t in (repeated, missing))
        raise ValueError(
            f"{first} is repeated and {second} is missing: a board holds each of 0 to {last} once"
        )


def usual_step_limit(shape: Shape) -> int:
    """The env's default `max_steps`."""
    return 2 * shape[0] * shape[1] * sum(shape)


def half_turn(tiles: Sequence[int]) -> list[int]:
    """The same puzzle under the other goal, blank first or last. Each move becomes its opposite."""
    return [len(tiles) - tile if tile else 0 for tile in tiles[::-1]]


def solvable_tells_goal(shape: Shape) -> bool:
    """With an odd side the two goals can reach each other, so a wrong goal goes unnoticed."""
    return shape[0] % 2 == 0 and shape[1] % 2 == 0


def frozen(table: _Array) -> _Array:
    table.flags.writeable = False
    return table


@cache
def goal_tiles(shape: Shape) -> Tiles:
    """`(cells,)`: 1, 2, ..., 0."""
    return frozen(np.roll(np.arange(shape[0] * shape[1], dtype=np.uint8), -1))


@cache
def named_goal(shape: Shape, name: str) -> tuple[int, ...]:
    """The tiles of one of `GOALS`. The spiral runs clockwise from the top left, and inward."""
    cells = np.arange(shape[0] * shape[1])
    if name != SPIRAL:
        return tuple((cells if name == BLANK_FIRST else goal_tiles(shape)).tolist())
    rest, lines = cells.reshape(shape), []
    while rest.size:
        lines.append(rest[0])
        rest = np.rot90(rest[1:])
    return tuple(goal_tiles(shape)[np.concatenate(lines).argsort()].tolist())


@cache
def source_cells(shape: Shape) -> NDArray[np.int16]:
    """`[blank, action]`: the cell whose tile slides into the blank, or -1 for an invalid move."""
    rows, cols = shape
    cell = np.arange(rows * cols)
    row, col = np.divmod(cell, cols)
    valid = np.stack([row < rows - 1, row > 0, col < cols - 1, col > 0], axis=1)
    return frozen(np.where(valid, cell[:, None] + [cols, -cols, 1, -1], -1).astype(np.int16))


@cache
def source_lists(shape: Shape) -> list[list[int]]:
    """`source_cells` for plain Python, which indexes lists much faster than arrays."""
    return list(source_cells(shape).tolist())


@cache
def move_masks(shape: Shape, mask_undo: bool) -> NDArray[np.bool_]:
    """`[blank, last move or NO_MOVE, action]`: the valid moves. `mask_undo` drops the undo."""
    masks = np.repeat(source_cells(shape)[:, None, :] >= 0, NO_MOVE + 1, axis=1)
    if mask_undo:
        for move in Action:
            masks[:, move, move.opposite] = False
    return frozen(masks)


@lru_cache(maxsize=256)
def tile_distances(shape: Shape, goal: tuple[int, ...] | None = None) -> NDArray[np.int16]:
    """`[tile, cell]`: how far that tile is from home when it lies there. 0 for the blank."""
    homes = np.argsort(goal or goal_tiles(shape))
    row, col = np.divmod(np.arange(len(homes)), shape[1])
    between = (abs(row[:, None] - row) + abs(col[:, None] - col))[homes]
    between[0] = 0
    return frozen(between.astype(np.int16))


def manhattan(
    tiles: NDArray[Any], shape: Shape, goal: tuple[int, ...] | None = None
) -> NDArray[np.int64]:
    """The Manhattan distance of each board in `(..., cells)`. It is 0 at the goal alone."""
    each = tile_distances(shape, goal)[tiles, np.arange(tiles.shape[-1])]
    return np.asarray(each.sum(axis=-1, dtype=np.int64))


def solvable(tiles: NDArray[Any], shape: Shape) -> NDArray[np.bool_]:
    """Whether each board in `(..., cells)` can reach the goal.

    A move swaps two cells, which changes the parity of the pairs that are in falling order. It also
    takes the blank one step. So the sum of those pairs and the blank's row and column keeps its
    parity, whatever the width.
    """
    rows, cols = shape
    if tiles.size == rows * cols:  # NumPy's calls would cost more than one board's work
        own, seen, pairs = tiles.ravel().tolist(), 0, 0
        for tile in own:
            pairs += (seen >> tile).bit_count()
            seen |= 1 << tile
        blank: Any = own.index(0)
    else:
        by_cell, blank = np.moveaxis(tiles, -1, 0).copy(), tiles.argmin(axis=-1)
        pairs = sum(np.logical_xor.reduce(row > by_cell[at:]) for at, row in enumerate(by_cell))
    at_goal = (rows * cols - 1) + (rows - 1) + (cols - 1)
    is_even = (pairs + blank // cols + blank % cols - at_goal) % 2 == 0
    return np.asarray(is_even).reshape(tiles.shape[:-1])
