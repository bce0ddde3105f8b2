"""What the stages of reading pass to one another."""

from dataclasses import dataclass
from typing import NamedTuple

from slide_env.rules import MAX_SIDE, MIN_SIDE, Shape, as_shape, check_tiles, shape_name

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


def is_arrangement(tiles: list[int]) -> bool:
    """Whether each of 0, 1, 2, ... is there once."""
    return sorted(tiles) == list(range(len(tiles)))


def check_board(tiles: list[int], shape: Shape, line: int, wanted: Shape | None) -> None:
    if wanted not in (None, shape):
        raise LineError(line, f"the board is {shape_name(shape)}, not {shape_name(wanted)}")
    if not (MIN_SIDE <= min(shape) <= max(shape) <= MAX_SIDE and is_arrangement(tiles)):
        try:
            check_tiles(tiles, as_shape(shape))
        except ValueError as error:
            raise LineError(line, str(error)) from None
