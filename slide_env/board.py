"""One immutable arrangement of tiles."""

import math
from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from slide_env import rules
from slide_env._utils.checks import is_many, refuse
from slide_env.markup import board_html
from slide_env.rules import MAX_SIDE, Action, Shape, Size, as_action, as_shape, shape_name

_MAX_CELLS = MAX_SIDE * MAX_SIDE


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Board:
    """A board, from nested rows or a flat sequence (square, unless `size` is given).

    0 is the blank. `tiles` is a flat tuple, row by row, and `shape` is `(rows, cols)`. Boards are
    hashable. `is_solved`, `is_solvable` and `manhattan` mean the default goal, `1, 2, ..., 0`.

    >>> Board([[1, 2], [0, 3]]).move(Action.LEFT).is_solved
    True
    """

    tiles: tuple[int, ...]
    shape: Shape

    def __init__(self, tiles: "Iterable[Any] | Board", size: Size | None = None) -> None:
        wanted = None if size is None else as_shape(size)
        flat, shape = _flatten(tiles, wanted)
        if wanted not in (None, shape):
            raise ValueError(f"the board is {shape_name(shape)}, not {shape_name(wanted)}")
        rules.check_tiles(flat, shape)
        object.__setattr__(self, "tiles", tuple(map(int, flat)))
        object.__setattr__(self, "shape", shape)

    @classmethod
    def _unchecked(cls, tiles: Iterable[int], shape: Shape) -> "Board":
        """For tiles that the rules themselves produced, as Python ints."""
        board = object.__new__(cls)
        object.__setattr__(board, "tiles", tuple(tiles))
        object.__setattr__(board, "shape", shape)
        return board

    @classmethod
    def goal(cls, size: Size, goal: Any = None) -> "Board":
        """The solved board. `goal` is "blank-last", "blank-first", "spiral" or a board."""
        shape, goal = as_shape(size), rules.BLANK_LAST if goal is None else goal
        if isinstance(goal, str) and goal in rules.GOALS:
            return cls._unchecked(rules.named_goal(shape, goal), shape)
        try:
            return as_board(goal, shape)
        except ValueError as error:
            allowed = f"{', '.join(map(repr, rules.GOALS))} or a {shape_name(shape)} board"
            is_word = isinstance(goal, str) and not any(map(str.isdigit, goal))
            cause = "" if is_word else f": {error}"
            raise ValueError(f"{refuse('goal', allowed, goal)}{cause}") from None

    @classmethod
    def parse(cls, text: str, size: Size | None = None) -> "Board":
        """Read one board as people write it: a grid, `1 2 3/4 5 6/7 8 0`, JSON and more."""
        from slide_env.parsing.text import read_one

        entry = read_one(text, size)
        return cls._unchecked(entry.tiles, entry.shape)

    @classmethod
    def from_columns(cls, columns: Iterable[Iterable[int | None]]) -> "Board":
        """Read the column form: `columns[x][y]`, with None as the blank."""
        grid = _grid(_items(columns, "columns"), "column")
        return cls([[0 if t is None else t for t in row] for row in zip(*grid, strict=True)])

    def to_columns(self) -> list[list[int | None]]:
        """The column form that `from_columns` reads."""
        cols = self.shape[1]
        return [[tile or None for tile in self.tiles[x::cols]] for x in range(cols)]

    @property
    def is_solved(self) -> bool:
        """Whether the board is the default goal."""
        return self.tiles == rules.named_goal(self.shape, rules.BLANK_LAST)

    @property
    def is_solvable(self) -> bool:
        """Whether moves can reach the default goal. Half of all arrangements can."""
        return bool(rules.solvable(np.array(self.tiles), self.shape))

    @property
    def manhattan(self) -> int:
        """The sum of the tiles' distances from home. No solution is shorter."""
        return int(rules.manhattan(np.array(self.tiles), self.shape))

    def valid_moves(self) -> list[Action]:
        """The ways in which a tile can slide into the blank."""
        return [Action(move) for move, source in enumerate(self._sources()) if source >= 0]

    def move(self, action: int) -> "Board":
        """The board after a tile slides that way. An invalid move raises `ValueError`."""
        action = as_action(action)
        blank, source = self.tiles.index(0), self._sources()[action]
        if source < 0:
            valid = ", ".join(move.name for move in self.valid_moves())
            raise ValueError(f"no tile can slide {action.name} here; the valid moves are {valid}")
        tiles = list(self.tiles)
        tiles[blank], tiles[source] = tiles[source], 0
        return self._unchecked(tiles, self.shape)

    def _sources(self) -> list[int]:
        """For each action, the cell whose tile it slides, or -1."""
        return rules.source_lists(self.shape)[self.tiles.index(0)]

    def _rows(self) -> list[list[int]]:
        cols = self.shape[1]
        return [list(self.tiles[at : at + cols]) for at in range(0, len(self.tiles), cols)]

    def _one_line(self) -> str:
        """`1 2 3/4 5 6/7 8 0`."""
        return "/".join(" ".join(map(str, row)) for row in self._rows())

    def __repr__(self) -> str:
        return f"Board({self._rows()})"

    def __str__(self) -> str:
        width = len(str(len(self.tiles) - 1))
        return "\n".join(" ".join(f"{t or '.':>{width}}" for t in row) for row in self._rows())

    def _repr_html_(self) -> str:
        return board_html(self.tiles, self.shape)


def as_board(value: Any, size: Size | None = None) -> Board:
    """A `Board`, nested rows, a flat sequence or text, as a `Board`."""
    if isinstance(value, Board) and (size is None or as_shape(size) == value.shape):
        return value
    return Board.parse(value, size) if isinstance(value, str) else Board(value, size)


def as_boards(values: Any, size: Size | None = None, name: str = "boards") -> list[Board]:
    """`as_board` of each. An error says which one is wrong."""
    boards: list[Board] = []
    for index, value in enumerate(values):
        try:
            boards.append(as_board(value, size))
        except ValueError as error:
            raise ValueError(f"{item_name(name, index, len(values))}: {error}") from None
    return boards


def item_name(name: str, index: int, count: int) -> str:
    return f"{name}[{index}]" if count > 1 else name


def _items(value: Any, name: str) -> list[Any]:
    if not is_many(value) or isinstance(value, Set):
        hint = " (Board.parse reads text)" if isinstance(value, str) else ""
        raise refuse(name, f"a sequence of tiles or of rows{hint}", value)
    items = list(islice(value, _MAX_CELLS + 1))
    if len(items) > _MAX_CELLS:
        raise ValueError(f"{name} has too many tiles: the largest size is {MAX_SIDE}x{MAX_SIDE}")
    return items


def _grid(items: list[Any], kind: str) -> list[list[Any]]:
    lines = [_items(line, f"each {kind} of a board") for line in items]
    for number, line in enumerate(lines, 1):
        if len(line) != len(lines[0]):
            raise ValueError(
                f"the board is ragged: {kind} {number} has {len(line)} tiles "
                f"and {kind} 1 has {len(lines[0])}"
            )
    return lines


def _flatten(tiles: Any, shape: Shape | None) -> tuple[list[Any], Shape]:
    if isinstance(tiles, Board):
        return list(tiles.tiles), tiles.shape
    items = _items(tiles, "a board")
    if items and isinstance(items[0], Iterable) and not isinstance(items[0], str):
        rows = _grid(items, "row")
        return [tile for row in rows for tile in row], as_shape((len(rows), len(rows[0])))
    if shape is None:
        side = math.isqrt(len(items))
        if side < 2 or side * side != len(items):
            advice = "give nested rows, or Board(tiles, size=(rows, cols))"
            raise ValueError(f"{len(items)} tiles make no square board: {advice}")
        return items, (side, side)
    return items, shape
