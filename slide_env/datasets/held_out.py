"""Many boards as users give them: one board, a list, a set, an array or a file."""

import os
from collections.abc import Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import is_many, refuse
from slide_env.board import Board, as_board
from slide_env.env.starts import as_tiles, is_one_board, require_solvable
from slide_env.goals import Goal, as_goal
from slide_env.rules import Shape, Tiles

if TYPE_CHECKING:
    from slide_env.notation import Listing

_FORMS = "a board, a list or an array of boards, or a file of them"


def start_tiles(boards: Any, goal: Any) -> tuple[Tiles, Goal]:
    """Solvable boards of one size, as written. A file's own goal holds where none is given."""
    if isinstance(boards, str | os.PathLike):
        listing = _read("boards", boards, None, goal)
        aim = as_goal(listing.goal, listing.written[0].shape)
        tiles = as_tiles(aim.shape, listing.written, "boards")
        require_solvable(aim, tiles, lambda row: f"{boards}, line {listing.lines[row]}")
        return tiles, aim
    items = iter(boards := _many("boards", boards))
    if (first := next(items, None)) is None:
        raise refuse("boards", "at least one board", boards)
    aim = as_goal(goal, _shape_of(first, goal))
    tiles = as_tiles(aim.shape, _again(boards, first, items), "boards")
    require_solvable(aim, tiles, "boards")
    return tiles, aim


def excluded_keys(exclude: Any, goal: Goal) -> set[bytes]:
    """The `exclude` argument as a new set of keys."""
    shape = goal.shape
    if isinstance(exclude, str | os.PathLike):
        listing = _read("exclude", exclude, shape, None)
        # Under the default goal, a blank-first file means what it does to `read_boards`.
        exclude = listing.boards if goal.is_default else listing.written
    items = iter(exclude := _many("exclude", () if exclude is None else exclude))
    if (first := next(items, items)) is items:
        return set()
    if isinstance(exclude, list | tuple | np.ndarray) and is_one_board(shape, exclude):
        exclude = [exclude]
    return set(keys_of(as_tiles(shape, _again(exclude, first, items), "exclude")))


def keys_of(tiles: Tiles) -> list[bytes]:
    """Each board in `(N, cells)` as bytes."""
    keys: list[bytes] = np.ascontiguousarray(tiles).view(f"V{tiles.shape[1]}")[:, 0].tolist()
    return keys


def without(tiles: Tiles, excluded: set[bytes]) -> NDArray[np.intp]:
    """The rows whose boards are not excluded."""
    if not excluded:
        return np.arange(len(tiles))
    found = np.fromiter(map(excluded.__contains__, keys_of(tiles)), np.bool_, len(tiles))
    return np.flatnonzero(~found)


def _many(name: str, boards: Any) -> Any:
    if isinstance(boards, Board):
        return [boards]
    if isinstance(boards, Mapping) and "boards" in boards:
        raise ValueError(f'{name} must be {_FORMS}: of demonstrations, give their ["boards"]')
    if not is_many(boards):
        raise refuse(name, _FORMS, boards)
    return np.asarray(boards) if hasattr(boards, "__array__") else boards  # a tensor, a data frame


def _again(boards: Any, first: Any, rest: Any) -> Any:
    """`boards` whole, after its first item was taken to look at."""
    return boards if hasattr(boards, "__len__") else chain([first], rest)


def _shape_of(board: Any, goal: Any) -> Shape:
    """A flat board that is not square takes its size from the goal."""
    try:
        return as_board(board).shape
    except ValueError as error:
        cause = f"boards[0]: {error}".replace("size=(rows, cols)", "goal=Board.goal((rows, cols))")
    try:
        return as_board(goal).shape
    except ValueError:
        raise ValueError(cause) from None


def _read(name: str, path: Any, shape: Shape | None, goal: Any) -> "Listing":
    from slide_env.notation import read_listing

    try:
        return read_listing(path, shape, goal)
    except (OSError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from error
