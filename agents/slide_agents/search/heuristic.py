"""What the searches share: a user's heuristic, held to its contract, and the board to solve."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents.hooks import UserCode
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.env.starts import require_solvable
from slide_env.goals import Goal, as_goal
from slide_env.rules import Shape, Tiles

Heuristic: TypeAlias = Callable[[Tiles], Any]
"""From uint8 `(N, cells)` tiles to `(N,)` estimated moves to go."""


def checked(heuristic: Heuristic, shape: Shape) -> Callable[[Tiles], NDArray[np.float64]]:
    if not callable(heuristic):
        raise refuse("heuristic", "a function from (N, cells) tiles to (N,) moves to go", heuristic)
    code = UserCode("heuristic", heuristic)
    # It gets a copy, which it may keep or change.
    return lambda tiles: code.numbers(code(tiles.copy()), tiles, shape)


def aimed(heuristic: Heuristic, goal: Any, shape: Shape) -> tuple[Heuristic, Goal]:
    """An agent's own heuristic knows its goal, and may serve another."""
    agent: Any = getattr(heuristic, "__self__", None)
    if not (hasattr(agent, "for_goal") and heuristic == agent.heuristic and agent.shape == shape):
        return heuristic, as_goal(goal, shape)
    agent = agent if goal is None else agent.for_goal(goal)
    return agent.heuristic, as_goal(agent.goal, shape)


def start_of(board: Board, goal: Goal) -> Tiles:
    tiles = np.array([board.tiles], np.uint8)
    require_solvable(goal, tiles, "board")
    return tiles
