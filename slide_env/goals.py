"""Goals. Renaming the tiles and turning the board reduce any goal to one of a few standard ones.

A *standard* goal reads 1, 2, 3, ... around its blank, which lies as far down and right as symmetry
can take it. 4x4 has three, and every goal with its blank in a corner reduces to `1, 2, ..., 0`.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.board import Board, as_board
from slide_env.rules import BLANK_FIRST, BLANK_LAST, GOALS, Shape, Tiles, half_turn


class View(NamedTuple):
    """One puzzle seen as another: the board is turned or flipped, and its tiles are renamed."""

    cells: NDArray[np.intp]  # [new cell]: the old cell
    names: Tiles  # [old tile]: the new tile
    actions: NDArray[np.intp]  # [old action]: the new action

    def tiles(self, tiles: NDArray[Any]) -> Tiles:
        """`(..., cells)` boards in this view, as a new array."""
        return np.ascontiguousarray(self.names[tiles[..., self.cells]])


@dataclass(frozen=True)
class Goal:
    """A goal as the tables that engines and solvers read. Get one from `as_goal`."""

    board: Board

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared, (self.board,)

    def __hash__(self) -> int:
        return hash(self.board.tiles)  # quicker than the default, and goals are keys of caches

    def __str__(self) -> str:
        """Its name if it has one, and otherwise `1 2 3/8 0 4/7 6 5`. `as_goal` reads both."""
        names = (name for name in GOALS if Board.goal(self.shape, name) == self.board)
        return next(names, None) or self.board._one_line()

    @property
    def shape(self) -> Shape:
        return self.board.shape

    @cached_property
    def tiles(self) -> Tiles:
        return rules.frozen(np.array(self.board.tiles, np.uint8))

    @cached_property
    def blank(self) -> int:
        """The blank's home."""
        return self.board.tiles.index(0)

    @cached_property
    def is_default(self) -> bool:
        return self.board == Board.goal(self.shape)

    @cached_property
    def distances(self) -> NDArray[np.int16]:
        """`[tile, cell]`: how far that tile is from home when it lies there. 0 for the blank."""
        return rules.tile_distances(self.shape, self.board.tiles)

    @cached_property
    def distances_by_cell(self) -> list[list[int]]:
        """`distances` as `[cell][tile]`, for plain Python."""
        return list(self.distances.T.tolist())

    def manhattan(self, tiles: NDArray[Any]) -> NDArray[np.int64]:
        """The Manhattan distance of each board in `(..., cells)`. It is 0 at the goal alone."""
        return rules.manhattan(tiles, self.shape, self.board.tiles)

    def solvable(self, tiles: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each board in `(..., cells)` can reach this goal: it is in the same half."""
        return np.asarray(rules.solvable(tiles, self.shape) == self._is_in_default_half)

    @cached_property
    def _is_in_default_half(self) -> bool:
        return self.board.is_solvable

    @cached_property
    def to_standard(self) -> View:
        """The view in which this goal is `standard`."""
        symmetries = _symmetries(self.shape)
        cells, actions = max(symmetries, key=lambda way: int(self.tiles[way[0]].argmin()))
        turned = self.tiles[cells]
        names = np.zeros_like(turned)
        names[turned[turned > 0]] = np.arange(1, len(turned))
        return View(cells, names, actions)

    @cached_property
    def from_standard(self) -> View:
        cells, names, actions = (table.argsort() for table in self.to_standard)
        return View(cells, names.astype(np.uint8), actions)

    @cached_property
    def standard(self) -> "Goal":
        return _shared(Board._unchecked(self.to_standard.tiles(self.tiles).tolist(), self.shape))

    @cached_property
    def key(self) -> str:
        """What a standard goal's stored tables are named after."""
        return rules.shape_name(self.shape) + ("" if self.is_default else f"-blank-{self.blank}")

    @cached_property
    def mirror(self) -> View | None:
        """The flip on the main diagonal, where it keeps the blank's home and so every distance."""
        rows, cols = self.shape
        if rows != cols or self.blank % (cols + 1):
            return None
        cells = np.arange(rows * cols).reshape(self.shape).T.ravel()
        return View(cells, self.tiles[self.tiles[cells].argsort()], np.arange(4) ^ 2)


def as_goal(goal: Any, shape: Shape) -> Goal:
    """A goal as users give it: None, a name or any board."""
    if isinstance(goal, Goal) and goal.shape == shape:
        return goal
    if goal is None or isinstance(goal, str):
        return _from_text(goal, shape)
    return _shared(Board.goal(shape, goal.board if isinstance(goal, Goal) else goal))


def sized_goal(goal: Any, shape: Shape | None = None, default: Shape = (3, 3)) -> Goal:
    """`as_goal`, where the shape may be unknown. A board then has its own, and a name `default`."""
    if shape or goal is None or (isinstance(goal, str) and not any(map(str.isdigit, goal))):
        return as_goal(goal, shape or default)
    try:
        return goal if isinstance(goal, Goal) else _shared(as_board(goal))
    except ValueError as error:
        raise ValueError(f"goal must be a name or a board: {error}") from None


@lru_cache(maxsize=256)
def _shared(board: Board) -> Goal:
    return Goal(board)


@lru_cache(maxsize=256)
def _from_text(text: str | None, shape: Shape) -> Goal:
    return _shared(Board.goal(shape, text))


def _symmetries(shape: Shape) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Each way to lay the board on itself, as a `View`'s cells and actions. The plainest first."""
    grid, ways = np.arange(shape[0] * shape[1]).reshape(shape), []
    for down, across in product((0, 1), repeat=2):
        flipped = grid[:: -1 if down else 1, :: -1 if across else 1]
        ways.append((flipped, np.arange(4) ^ [down, down, across, across]))
    if shape[0] == shape[1]:
        ways += [(cells.T, actions ^ 2) for cells, actions in ways]
    return [(cells.ravel(), actions) for cells, actions in ways]


def other_goal(board: Board) -> Board:
    """A blank-first puzzle as a blank-last one, or the reverse."""
    return Board._unchecked(half_turn(board.tiles), board.shape)


def require_reachable(goal: Goal, board: Board) -> None:
    if not goal.solvable(np.array(board.tiles)):
        raise ValueError(why_unsolvable(board, goal))


def why_unsolvable(board: Board, goal: Any = None, name: str = "the board") -> str:
    """The reason to give for a board that cannot reach `goal`."""

    def described(one: Goal) -> str:
        order = {BLANK_LAST: "1, 2, ..., 0", BLANK_FIRST: "0, 1, 2, ..."}.get(str(one))
        shown = order or (one.board._one_line() if len(one.tiles) <= 16 else "")
        return f'"{one}"' + (f" ({shown})" if shown and shown != str(one) else "")

    named = dict.fromkeys(as_goal(one, board.shape) for one in GOALS)
    working = [one for one in named if one.solvable(np.array(board.tiles))]
    reason = (
        f"{name} is unsolvable: it has the wrong parity for the goal "
        f"{described(as_goal(goal, board.shape))}, as if two tiles were swapped"
    )
    if not working:
        return reason
    return (
        f"{reason}. It is solvable under the goal {' or '.join(map(described, working))}: if that "
        f'is meant, give --goal {working[0]}, or goal="{working[0]}" in Python'
    )
