"""What the searches share: a user's heuristic, held to its contract, and the board to solve."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents.hooks import UserCode
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.board import as_board
from slide_env.goals import as_goal
from slide_env.rules import Shape, Tiles
from slide_env.starts import require_solvable

Heuristic: TypeAlias = Callable[[Tiles], Any]
"""From uint8 `(N, cells)` tiles to `(N,)` estimated moves to go."""


def checked(heuristic: Heuristic, shape: Shape) -> Callable[[Tiles], NDArray[np.float64]]:
    if not callable(heuristic):
        raise refuse("heuristic", "a function from (N, cells) tiles to (N,) moves to go", heuristic)
    code = UserCode("heuristic", heuristic)
    # It gets a copy, which it may keep or change.
    return lambda tiles: code.numbers(code(tiles.copy()), tiles, shape)


def start_of(board: Any) -> tuple[Board, Tiles]:
    start = as_board(board)
    tiles = np.array([start.tiles], np.uint8)
    require_solvable(as_goal(None, start.shape), tiles, "board")
    return start, tiles
