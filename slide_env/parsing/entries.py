"""What every notation returns or raises."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from slide_env.rules import SIDES, Shape, as_shape, check_tiles, shape_name

MAX_BOARDS = 500_000


class Entry(NamedTuple):
    """A board as it was written, with what was written beside it."""

    tiles: list[int]
    shape: Shape
    line: int
    id: str | None = None
    length: int | None = None
    goals: tuple[str, ...] | None = None  # from a table or JSON, and None in plain text


class LineError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, cause)
        self.line, self.cause = line, cause

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


def readings(readers: Mapping[str, Callable[..., Any]], *arguments: Any) -> dict[str, list[Entry]]:
    """The boards of each reader that finds any. If none does, an error lists the causes."""
    found, errors = {}, {}
    for name, read in readers.items():
        try:
            if entries := read(*arguments):
                found[name] = entries
        except LineError as error:
            errors[name] = error
    if found or not errors:
        return found
    # The reading that got furthest is the likeliest.
    (name, first), *rest = sorted(errors.items(), key=lambda item: -item[1].line)
    causes = [f". Read as {other}, {error}" for other, error in rest if error.args != first.args]
    if causes:
        raise LineError(first.line, f"{first.cause} (read as {name}){''.join(causes)}")
    raise first


def check_count(boards: int) -> None:
    if boards > MAX_BOARDS:
        raise ValueError(f"there are too many boards: the limit is {MAX_BOARDS:,} in a file")


def agreed_size(shape: Shape, size: Shape | None, line: int) -> Shape:
    if size not in (None, shape):
        raise LineError(line, f"the board is {shape_name(shape)}, not {shape_name(size)}")
    return shape


def is_arrangement(tiles: list[int]) -> bool:
    """Whether the tiles are 0, 1, 2, ... or 1, 2, 3, ... in any order."""
    first = 0 if 0 in tiles else 1
    return sorted(tiles) == list(range(first, first + len(tiles)))


def checked_tiles(tiles: list[int], shape: Shape, line: int, size: Shape | None) -> list[int]:
    """The tiles of a board. If none is 0, the highest number is the blank."""
    if 1 in shape:
        kind = "row" if shape[0] == 1 else "column"
        raise LineError(line, f"the board has one {kind}: the smallest size is 2x2")
    agreed_size(shape, size, line)
    if 0 not in tiles:
        tiles = [0 if tile == len(tiles) else tile for tile in tiles]
    if not (shape[0] in SIDES and shape[1] in SIDES and sorted(tiles) == list(range(len(tiles)))):
        try:
            check_tiles(tiles, as_shape(shape))
        except ValueError as error:
            raise LineError(line, str(error)) from None
    return tiles
