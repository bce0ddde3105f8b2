"""Where episodes start: a walk, a uniform board, or a draw from a pool of boards."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import scrambling
from slide_env._utils.checks import is_many, refuse, whole_pair
from slide_env.board import Board, as_boards, item_name
from slide_env.goals import Goal, as_goal, why_unsolvable
from slide_env.rng import SplitMix64
from slide_env.rules import BLANK_FIRST, Shape, Tiles, shape_name
from slide_env.scrambling import MAX_DEPTH

Depth: TypeAlias = int | tuple[int, int] | Literal["uniform"]
_Name: TypeAlias = str | Callable[[int], str]  # an argument, or where each of its boards came from


@dataclass(frozen=True, eq=False)
class Starts:
    """A depth is drawn from `low` to `high`, then a board of that depth.

    With a pool, depth `d` owns its rows from `offsets[d - low]` up to `offsets[d - low + 1]`.
    Without one, the board is a walk, or uniform where the depth is 0.
    """

    low: int = 0
    high: int = 0
    pool: Tiles = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Starts":
        return self  # it never changes, and a pool can be large

    @property
    def depth(self) -> Depth:
        """As `scramble_depth` would ask for these."""
        return (self.low, self.high) if self.high > self.low else self.low or "uniform"

    def draw(self, goal: Goal, stream: SplitMix64) -> tuple[list[int], int]:
        """The tiles and the depth of one start. `kernels.draw` takes the same draws."""
        depth = self.low
        if self.high > depth:
            depth += stream.below(self.high - depth + 1)
        if len(self.pool):
            first, end = self.offsets[depth - self.low :][:2].tolist()
            return self.pool[first + stream.below(end - first)].tolist(), depth
        if depth:
            return scrambling.walk(goal, depth, stream)[0], depth
        return scrambling.uniform(goal, stream), 0


def as_depth(value: object) -> Depth:
    if isinstance(value, str) and value == "uniform":
        return "uniform"
    pair = whole_pair(value)
    if pair is None or not 1 <= pair[0] <= pair[1] <= MAX_DEPTH:
        allowed = f"from 1 to {MAX_DEPTH:,}, a rising pair (low, high) of those, or 'uniform'"
        raise refuse("scramble_depth", allowed, value)
    return pair[0] if pair[0] == pair[1] else pair


def scrambled_starts(goal: Goal, depth: Depth, exact: bool) -> Starts:
    if isinstance(depth, str):
        return Starts()
    low, high = (depth, depth) if isinstance(depth, int) else depth
    if not exact:
        return Starts(low, high)
    from slide_env.solver.exact import exact_pools

    return Starts(low, high, *exact_pools(goal.shape, low, high, goal))


def given_starts(goal: Goal, boards: Any) -> Starts:
    """The `start_boards` argument: boards, or a file of them."""
    if isinstance(boards, str | os.PathLike):
        pool = _read_pool(goal, boards)
    else:
        may_be_one = isinstance(boards, Board | list | tuple | np.ndarray)
        alone = may_be_one and is_one_board(goal.shape, boards)
        pool = playable_tiles(goal, [boards] if alone else boards, "start_boards")
    return Starts(pool=pool, offsets=np.array([0, len(pool)], np.int64))


def _read_pool(goal: Goal, path: str | os.PathLike[str]) -> Tiles:
    from slide_env.notation import read_listing

    try:
        listing = read_listing(path, goal.shape)
    except OSError as error:
        raise ValueError(f"start_boards cannot be read: {error}") from error
    named = goal if listing.goal is None else as_goal(listing.goal, goal.shape)
    if named != goal and not (goal.is_default and str(named) == BLANK_FIRST):
        raise ValueError(
            f'start_boards: {path} is for the goal "{named}", and the env\'s goal is "{goal}": '
            f'give goal="{named}", or other boards'
        )
    pool = as_tiles(goal.shape, listing.written, "start_boards")

    def place(row: int) -> str:
        return f"start_boards: {path}, line {listing.lines[row]}"

    require_solvable(named, pool, place)
    _require_unsolved(named, pool, place)
    return pool if named == goal else named.to_standard.tiles(pool)


def playable_tiles(goal: Goal, boards: Any, name: str) -> Tiles:
    """Many boards as a new `(N, cells)` array, each one solvable and not yet solved."""
    tiles = as_tiles(goal.shape, boards, name)
    require_solvable(goal, tiles, name)
    _require_unsolved(goal, tiles, name)
    return tiles


def require_solvable(goal: Goal, tiles: Tiles, name: _Name) -> None:
    if (unsolvable := ~goal.solvable(tiles)).any():
        board = Board(tiles[unsolvable.argmax()], goal.shape)
        raise ValueError(f"{_first(name, unsolvable)}: {why_unsolvable(board, goal)}")


def _require_unsolved(goal: Goal, tiles: Tiles, name: _Name) -> None:
    if (solved := goal.manhattan(tiles) == 0).any():
        raise ValueError(f"{_first(name, solved)} is already solved, and no episode starts solved")


def _first(name: _Name, chosen: NDArray[np.bool_]) -> str:
    row = int(chosen.argmax())
    return item_name(name, row, len(chosen)) if isinstance(name, str) else name(row)


def as_tiles(shape: Shape, boards: Any, name: str) -> Tiles:
    """One or more boards of this shape, in any form, as a new `(N, cells)` array."""
    cells = shape[0] * shape[1]
    is_array = isinstance(boards, np.ndarray) and boards.size and boards.dtype.kind in "iu"
    if is_array and boards.shape[1:] in ((cells,), shape):
        flat = boards.reshape(-1, cells)
        if (np.sort(flat, axis=1) == np.arange(cells)).all():
            return np.array(flat, np.uint8, order="C")
    if not is_many(boards) or not (given := _listed(boards, name)):
        raise refuse(name, f"one or more {shape_name(shape)} boards", boards)
    return np.array([board.tiles for board in as_boards(given, shape, name)], np.uint8)


def _listed(boards: Any, name: str) -> list[Any]:
    if hasattr(boards, "__len__"):
        return list(boards)
    from slide_env.notation import MAX_BOARDS

    given = list(islice(boards, MAX_BOARDS + 1))  # it may never end
    if len(given) > MAX_BOARDS:
        raise ValueError(
            f"{name} yields more than {MAX_BOARDS:,} boards, the limit for an iterator: "
            "end it sooner, or give a list or an array"
        )
    return given


def is_one_board(shape: Shape, value: Any) -> bool:
    """Whether `value` is meant as one board, not many. No board has as many columns as cells."""
    if isinstance(value, Board | str) or not isinstance(value, list | tuple | np.ndarray):
        return True
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return True
    if len(value) == 0 or isinstance(value[0], Board | str):
        return False
    first = np.asarray(value[0], dtype=object)
    return first.ndim == 0 or (first.ndim == 1 and first.size < shape[0] * shape[1])
