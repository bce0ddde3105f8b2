"""Where episodes start: a walk, a uniform board, or a draw from a pool of boards."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import rules, scrambling
from slide_env._utils.checks import is_many, refuse, whole_pair
from slide_env.board import Board, as_boards, item_name
from slide_env.goals import why_unsolvable
from slide_env.rng import SplitMix64
from slide_env.rules import Shape, Tiles, shape_name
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

    def draw(self, shape: Shape, stream: SplitMix64) -> tuple[list[int], int]:
        """The tiles and the depth of one start. `kernels.draw` takes the same draws."""
        depth = self.low
        if self.high > depth:
            depth += stream.below(self.high - depth + 1)
        if len(self.pool):
            first, end = self.offsets[depth - self.low :][:2].tolist()
            return self.pool[first + stream.below(end - first)].tolist(), depth
        if depth:
            return scrambling.walk(shape, depth, stream)[0], depth
        return scrambling.uniform(shape, stream), 0


def as_depth(value: object) -> Depth:
    if isinstance(value, str) and value == "uniform":
        return "uniform"
    pair = whole_pair(value)
    if pair is None or not 1 <= pair[0] <= pair[1] <= MAX_DEPTH:
        allowed = f"from 1 to {MAX_DEPTH:,}, a rising pair (low, high) of those, or 'uniform'"
        raise refuse("scramble_depth", allowed, value)
    return pair[0] if pair[0] == pair[1] else pair


def scrambled_starts(shape: Shape, depth: Depth, exact: bool) -> Starts:
    if isinstance(depth, str):
        return Starts()
    low, high = (depth, depth) if isinstance(depth, int) else depth
    if not exact:
        return Starts(low, high)
    from slide_env.solver.exact import exact_pools

    return Starts(low, high, *exact_pools(shape, low, high))


def given_starts(shape: Shape, boards: Any) -> Starts:
    """The `start_boards` argument: boards, or a file of them."""
    if isinstance(boards, str | os.PathLike):
        pool = _read_pool(shape, boards)
    else:
        alone = isinstance(boards, Board | list | tuple | np.ndarray) and is_one_board(
            shape, boards
        )
        pool = playable_tiles(shape, [boards] if alone else boards, "start_boards")
    return Starts(pool=pool, offsets=np.array([0, len(pool)], np.int64))


def _read_pool(shape: Shape, path: str | os.PathLike[str]) -> Tiles:
    from slide_env.notation import read_listing

    try:
        listing = read_listing(path, shape)
    except OSError as error:
        raise ValueError(f"start_boards cannot be read: {error}") from error
    pool = as_tiles(shape, listing.boards, "start_boards")

    def place(row: int) -> str:
        return f"start_boards: {path}, line {listing.lines[row]}"

    require_solvable(shape, pool, place, listing.goal)
    _require_unsolved(shape, pool, place)
    return pool


def playable_tiles(shape: Shape, boards: Any, name: str) -> Tiles:
    """Many boards as a new `(N, cells)` array, each one solvable and not yet solved."""
    tiles = as_tiles(shape, boards, name)
    require_solvable(shape, tiles, name)
    _require_unsolved(shape, tiles, name)
    return tiles


def require_solvable(shape: Shape, tiles: Tiles, name: _Name, goal: str | None = None) -> None:
    if (unsolvable := ~rules.solvable(tiles, shape)).any():
        board = Board(tiles[unsolvable.argmax()], shape)
        raise ValueError(f"{_first(name, unsolvable)}: {why_unsolvable(board, goal)}")


def _require_unsolved(shape: Shape, tiles: Tiles, name: _Name) -> None:
    if (solved := rules.manhattan(tiles, shape) == 0).any():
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
    if not is_many(boards) or not (given := list(boards)):
        raise refuse(name, f"one or more {shape_name(shape)} boards", boards)
    return np.array([board.tiles for board in as_boards(given, shape, name)], np.uint8)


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
