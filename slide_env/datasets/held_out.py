"""The `exclude` argument: which boards it holds out. A board's *key* is its tiles as bytes."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import is_many, refuse
from slide_env.arrays import as_tiles, is_one_board
from slide_env.board import Board
from slide_env.goals import Goal
from slide_env.notation import Listing, read_listing
from slide_env.rules import BLANK_FIRST, Shape, Tiles


def excluded_keys(exclude: Any, goal: Goal) -> set[bytes]:
    """The keys of the boards in `exclude` and of their mirror images."""
    if isinstance(exclude, str | os.PathLike):
        listing = read_file("exclude", exclude, goal.shape, None)
        # Under the default goal, a blank-first file means what it does to `read_boards`.
        tiles = as_tiles(goal.shape, listing.boards if goal.is_default else listing.written)
    else:
        boards = as_many("exclude", () if exclude is None else exclude)
        if is_one_board(goal.shape, boards):
            boards = [boards]
        tiles = as_tiles(goal.shape, boards, "exclude")
        if str(goal) == BLANK_FIRST:
            # `read_boards` turns a blank-first file's boards, and nothing shows that it has.
            tiles = np.concatenate([tiles, goal.from_standard.tiles(tiles)])
    if mirror := goal.standard.mirror:  # networks fold a board once it is in the standard view
        flipped = goal.from_standard.tiles(mirror.tiles(goal.to_standard.tiles(tiles)))
        tiles = np.concatenate([tiles, flipped])
    return set(keys_of(tiles))


def is_kept(tiles: Tiles, excluded: set[bytes]) -> NDArray[np.bool_]:
    """Whether each board in `(N, cells)` is not excluded."""
    if not excluded:
        return np.ones(len(tiles), np.bool_)
    return ~np.fromiter(map(excluded.__contains__, keys_of(tiles)), np.bool_, len(tiles))


def keys_of(tiles: Tiles) -> list[bytes]:
    keys: list[bytes] = np.ascontiguousarray(tiles).view(f"V{tiles.shape[1]}")[:, 0].tolist()
    return keys


def tiles_of(keys: list[bytes]) -> Tiles:
    return np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)


def as_many(name: str, boards: Any) -> Any:
    """A `Board` as a list of one, and a tensor or a data frame as an array."""
    if isinstance(boards, Board):
        return [boards]
    if isinstance(boards, Mapping) and "boards" in boards:
        raise ValueError(f'{name} must be boards: of demonstrations, give their ["boards"]')
    if not is_many(boards):
        raise refuse(name, "a board, a list or an array of boards, or a file of them", boards)
    return np.asarray(boards) if hasattr(boards, "__array__") else boards


def read_file(name: str, path: Any, shape: Shape | None, goal: Any) -> Listing:
    try:
        return read_listing(path, shape, goal)
    except (OSError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from error
