"""What the stages of reading pass to one another."""

from dataclasses import dataclass
from typing import NamedTuple

from slide_env.rules import MAX_SIDE, MIN_SIDE, Shape, as_shape, check_tiles, shape_name

MAX_BOARDS = 500_000
LONGEST_LINE = 20_000  # np.savetxt needs 5,625 characters for a 15x15 board
EMPTY = -1
"""A cell with nothing in it. Only its neighbours tell whether it is the blank or a margin."""


@dataclass(slots=True)
class Row:
    """One line's cells: a row of a grid, or a whole board, perhaps with an id and a length."""

    line: int
    cells: list[int]
    widths: list[int] | None = None  # of the parts, if the line is divided as in `1 2/3 0`
    id: str | None = None
    length: int | None = None
    goals: tuple[str, ...] = ()
    any_goal: bool = False  # its goal may be any board, so nothing bounds its length
    only_tiles: bool = False  # a header row has already told the other columns apart
    as_size: Shape | None = None  # `4 x 6` is either a size or a row with a blank

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count(EMPTY)


class SizeLine(NamedTuple):
    line: int
    shape: Shape


class Title(NamedTuple):
    line: int
    text: str


class Entry(NamedTuple):
    """A board as it was written, whatever its goal."""

    tiles: list[int]
    shape: Shape
    line: int
    id: str | None = None
    length: int | None = None
    goals: tuple[str, ...] = ()  # what a goal column or key says of it


class LineError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


class TooManyBoardsError(ValueError):
    def __str__(self) -> str:
        return f"there are too many boards: the limit is {MAX_BOARDS:,} in a file"


def is_arrangement(tiles: list[int]) -> bool:
    """Whether each of 0, 1, 2, ... is there once, or each of 1, 2, 3, ..."""
    first = 0 not in tiles
    return sorted(tiles) == list(range(first, first + len(tiles)))


def checked_board(tiles: list[int], shape: Shape, line: int, wanted: Shape | None) -> list[int]:
    """The tiles, with 0 as the blank. Where there is no other, that is the highest number."""
    if 1 in shape:
        kind = "row" if shape[0] == 1 else "column"
        raise LineError(line, f"the board has one {kind}: the smallest size is 2x2")
    if wanted not in (None, shape):
        raise LineError(line, f"the board is {shape_name(shape)}, not {shape_name(wanted)}")
    if not (MIN_SIDE <= min(shape) <= max(shape) <= MAX_SIDE and is_arrangement(tiles)):
        try:  # numbered from 1, the mistake is not that the highest number is too high
            from_one = 0 not in tiles and max(tiles) == len(tiles)
            check_tiles([t % len(tiles) for t in tiles] if from_one else tiles, as_shape(shape))
        except ValueError as error:
            raise LineError(line, str(error)) from None
    return tiles if 0 in tiles else [tile % len(tiles) for tile in tiles]
