"""Many boards as one `(N, cells)` array of tiles: making it, checking it and moving it."""

import math
from collections.abc import Callable
from itertools import islice
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import is_many, refuse, require_memory
from slide_env.board import Board, as_boards, item_name
from slide_env.goals import Goal, why_unsolvable
from slide_env.parsing.entries import MAX_BOARDS
from slide_env.rules import Shape, Size, Tiles, as_shape, shape_name

Name: TypeAlias = str | Callable[[int], str]
"""How an error names a board: by the argument that held it, or by a function of its row."""


def tiles_and_shape(
    boards: Any, size: Size | None = None, name: str = "boards"
) -> tuple[Tiles, Shape]:
    """Boards of one size as a new `(N, cells)` array, and their shape.

    Args:
        boards: An array, a list or an iterator of boards in any form. It may be empty if `size`
            is given.
        size: The size that they must have. By default it is the first board's.
        name: The name of the argument, for errors.
    """
    tiles, shape = _read(boards, size, name)
    if (np.sort(tiles, axis=1) != np.arange(tiles.shape[1])).any():
        as_boards(tiles, shape, name)  # raises the error that names the board
    return tiles, shape


def as_tiles(shape: Shape, boards: Any, name: str = "boards") -> Tiles:
    """The array of `tiles_and_shape`, for boards whose shape is known."""
    return tiles_and_shape(boards, shape, name)[0]


def is_one_board(shape: Shape, value: Any) -> bool:
    """Whether `value` is meant as one board, not many. No board has as many columns as cells."""
    if not isinstance(value, list | tuple | np.ndarray) or not is_many(value):
        return not is_many(value)
    if len(value) == 0 or isinstance(value[0], Board | str):
        return False
    first = np.asarray(value[0], dtype=object)
    return first.ndim == 0 or (first.ndim == 1 and first.size < shape[0] * shape[1])


def require_solvable(goal: Goal, tiles: Tiles, name: Name) -> None:
    """Raise `ValueError` for the first board that cannot reach the goal."""
    unsolvable = ~goal.solvable(tiles)
    if unsolvable.any():
        board = Board(tiles[unsolvable.argmax()], goal.shape)
        raise ValueError(f"{_first(name, unsolvable)}: {why_unsolvable(board, goal)}")


def playable_tiles(goal: Goal, boards: Any, name: str, row_name: Name | None = None) -> Tiles:
    """One or more boards as a new `(N, cells)` array. Each must be solvable and not solved."""
    tiles = as_tiles(goal.shape, boards, name)
    if not len(tiles):
        raise _refuse_boards(name, goal.shape, boards)
    require_solvable(goal, tiles, row_name or name)
    solved = (tiles == goal.tiles).all(axis=1)
    if solved.any():
        first = _first(row_name or name, solved)
        raise ValueError(f"{first} is already solved, and no episode starts solved")
    return tiles


def moved(tiles: Tiles, moves: NDArray[Any], shape: Shape) -> Tiles:
    """The boards in `(N, cells)` after one valid move each."""
    each, blank = np.arange(len(tiles)), tiles.argmin(axis=1)
    source = rules.source_cells(shape)[blank, moves]
    after = tiles.copy()
    after[each, blank] = tiles[each, source]
    after[each, source] = 0
    return after


def successors(tiles: Any, size: Size | None = None) -> tuple[Tiles, NDArray[np.bool_]]:
    """Make every move from many boards at once.

    Args:
        tiles: `(N, cells)` tiles, or a list of boards.
        size: The boards' size. Only flat boards that are not square need it.

    Returns:
        `(N, 4, cells)` boards, one for each action, and `(N, 4)` bools that mark the valid moves.
        An invalid move gives the board itself.
    """
    from slide_env.compiled import expand  # it loads numba, which the single env does without

    flat, shape = _read(tiles, size, "tiles")
    count, cells = flat.shape
    require_memory("tiles", count, 4 * cells + 4)
    boards, valid = np.empty((count, 4, cells), np.uint8), np.empty((count, 4), np.bool_)
    # The kernel looks for repeated tiles as it goes, which is quicker than sorting them.
    if not expand(flat, rules.source_cells(shape), boards, valid):
        as_boards(flat, shape, "tiles")  # raises the error that names the board
    return boards, valid


def _read(boards: Any, size: Size | None, name: str) -> tuple[Tiles, Shape]:
    """Like `tiles_and_shape`, but an array's boards are not checked for repeated tiles."""
    shape = None if size is None else as_shape(size)
    if not is_many(boards):
        raise _refuse_boards(name, shape, boards)
    given = boards if isinstance(boards, np.ndarray) else as_list(boards, name)
    if len(given) and isinstance(given[0], Number):  # these are the tiles of one board
        raise _refuse_boards(name, shape, boards)
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu" and given.ndim > 1:
        side = math.isqrt(given.shape[-1])
        shape_read = shape or (given.shape[1:] if given.ndim == 3 else (side, side))
        cells = math.prod(shape_read)
        is_in_range = given.min(initial=0) >= 0 and given.max(initial=0) < cells
        if is_in_range and given.shape[1:] in ((cells,), shape_read):
            return np.array(given.reshape(-1, cells), np.uint8, order="C"), as_shape(shape_read)
    # One by one is slower, but it reads every form and says which board is wrong.
    if shape is None:
        if not len(given):
            raise _refuse_boards(name, shape, boards)
        shape = as_boards(given[:1], None, item_name(name, 0, len(given)))[0].shape
    rows = [board.tiles for board in as_boards(given, shape, name)]
    return np.array(rows, np.uint8).reshape(-1, shape[0] * shape[1]), shape


def as_list(boards: Any, name: str) -> list[Any]:
    if hasattr(boards, "__len__"):
        return list(boards)
    given = list(islice(boards, MAX_BOARDS + 1))  # an iterator may never end
    if len(given) > MAX_BOARDS:
        raise ValueError(
            f"{name} yields more than {MAX_BOARDS:,} boards, the limit for an iterator: "
            "end it sooner, or give a list or an array"
        )
    return given


def _refuse_boards(name: str, shape: Shape | None, value: Any) -> ValueError:
    boards = "boards" if shape is None else f"{shape_name(shape)} boards"
    return refuse(name, f"one or more {boards}: an (N, cells) array, or a list of boards", value)


def _first(name: Name, chosen: NDArray[np.bool_]) -> str:
    row = int(chosen.argmax())
    return item_name(name, row, len(chosen)) if isinstance(name, str) else name(row)
