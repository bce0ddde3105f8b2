"""Where episodes start: a walk, a uniform board, or a draw from a pool of boards."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import rules, scrambling
from slide_env.board import Board, as_board
from slide_env.checks import refuse, whole_pair
from slide_env.rng import SplitMix64
from slide_env.rules import Shape, Tiles, shape_name
from slide_env.scrambling import MAX_DEPTH

Depth: TypeAlias = int | tuple[int, int] | Literal["uniform"]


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
    from slide_env.solver.exact import check_exact_depth, exact_pools

    check_exact_depth(shape, low, high)
    return Starts(low, high, *exact_pools(shape, low, high))


def given_starts(shape: Shape, boards: Any) -> Starts:
    """The `start_boards` argument: boards, or a file of them."""
    if isinstance(boards, str | os.PathLike):
        from slide_env.notation import read_boards

        try:
            boards = read_boards(boards, shape)
        except OSError as error:
            raise ValueError(f"start_boards cannot be read: {error}") from error
    elif isinstance(boards, Board | list | tuple | np.ndarray) and is_one_board(shape, boards):
        boards = [boards]
    pool = playable_tiles(shape, boards, "start_boards")
    return Starts(pool=pool, offsets=np.array([0, len(pool)], np.int64))


def playable_tiles(shape: Shape, boards: Any, name: str) -> Tiles:
    """Many boards as a new `(N, cells)` array, each one solvable and not yet solved."""
    tiles = as_tiles(shape, boards, name)
    require_solvable(shape, tiles, name)
    if (solved := rules.manhattan(tiles, shape) == 0).any():
        raise ValueError(f"{_first(name, solved)} is already solved, and no episode starts solved")
    return tiles


def require_solvable(shape: Shape, tiles: Tiles, name: str) -> None:
    if (unsolvable := ~rules.solvable(tiles, shape)).any():
        from slide_env.notation import why_unsolvable

        board = Board(tiles[unsolvable.argmax()], shape)
        raise ValueError(f"{_first(name, unsolvable)}: {why_unsolvable(board)}")


def _first(name: str, chosen: NDArray[np.bool_]) -> str:
    return f"{name}[{chosen.argmax()}]" if len(chosen) > 1 else name


def as_tiles(shape: Shape, boards: Any, name: str) -> Tiles:
    """One or more boards of this shape, in any form, as a new `(N, cells)` array."""
    cells = shape[0] * shape[1]
    allowed = f"one or more {shape_name(shape)} boards"
    if isinstance(boards, np.ndarray):
        if boards.ndim == 0:
            raise refuse(name, allowed, boards)
        if len(boards) and boards.dtype.kind in "iu" and boards.shape[1:] in ((cells,), shape):
            flat = boards.reshape(-1, cells)
            if (np.sort(flat, axis=1) == np.arange(cells)).all():
                return np.array(flat, np.uint8, order="C")
    if not isinstance(boards, Iterable) or isinstance(boards, str | bytes | Mapping):
        raise refuse(name, allowed, boards)
    rows: list[tuple[int, ...]] = []
    for board in boards:
        try:
            rows.append(as_board(board, shape).tiles)
        except ValueError as error:
            which = f"{name}[{len(rows)}]" if rows else name
            raise ValueError(f"{which}: {error}") from None
    if not rows:
        raise refuse(name, allowed, boards)
    return np.array(rows, np.uint8)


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
