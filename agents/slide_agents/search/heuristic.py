"""Heuristics: an agent's own, and the checks on any that a search is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents._utils.hooks import UserCode
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.arrays import as_tiles, moved, require_solvable
from slide_env.board import as_board
from slide_env.goals import Goal, as_goal
from slide_env.rules import Shape, Tiles

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent

Heuristic: TypeAlias = Callable[..., Any]
"""From uint8 `(N, cells)` tiles to `(N,)` estimated moves to go."""


@dataclass(frozen=True)
class AgentHeuristic:
    """`agent.heuristic`: a heuristic that knows its size and its goal."""

    agent: "Agent"
    __name__ = "heuristic"

    def __call__(self, tiles: Tiles, pictures: NDArray[Any] | None = None) -> NDArray[np.float32]:
        """`(N,)` estimated moves to go. `pictures` is as in `Agent.play`."""
        return self.agent._estimate(as_tiles(self.shape, tiles, "tiles"), pictures)

    @property
    def shape(self) -> Shape:
        return self.agent.shape

    @property
    def goal(self) -> Board:
        return self.agent.goal

    def for_goal(self, goal: Any) -> "AgentHeuristic":
        return self.agent.for_goal(goal).heuristic


def search_inputs(board: Any, heuristic: Heuristic, goal: Any) -> tuple[Tiles, Heuristic, Goal]:
    """A solvable board as `(1, cells)`, the heuristic and the goal. An agent's is the default."""
    if isinstance(heuristic, AgentHeuristic):
        board = heuristic.agent.spec.reading(partial(as_board, board))
        heuristic = heuristic.agent._for_shape(board.shape).heuristic
        heuristic = heuristic if goal is None else heuristic.for_goal(goal)
        goal = heuristic.goal
    board = as_board(board)
    tiles, goal = np.array([board.tiles], np.uint8), as_goal(goal, board.shape)
    require_solvable(goal, tiles, "board")
    return tiles, heuristic, goal


def checked(heuristic: Heuristic, shape: Shape) -> Callable[..., NDArray[np.float64]]:
    """The same function, which now raises unless it returns a finite number for each board."""
    if not callable(heuristic):
        raise refuse("heuristic", "a function from (N, cells) tiles to (N,) moves to go", heuristic)
    code = UserCode("heuristic", heuristic)

    def estimate(tiles: Tiles, pictures: NDArray[Any] | None = None) -> NDArray[np.float64]:
        copy = tiles.copy()  # it may keep or change them
        return code.numbers(code(copy) if pictures is None else code(copy, pictures), tiles, shape)

    return estimate


def best_successors(
    heuristic: Heuristic, goal: Goal, tiles: Tiles, last: Any, masks: Any, pictures: Any
) -> NDArray[np.intp]:
    """A `Chooser` of the allowed move that solves a board, or else has the lowest estimate."""
    parents, moves = masks.nonzero()
    children, estimates = moved(tiles[parents], moves, goal.shape), np.full(masks.shape, np.inf)
    scores = heuristic(children, None if pictures is None else pictures[parents])
    estimates[masks] = np.where((children == goal.tiles).all(axis=1), -np.inf, scores)
    return np.asarray(estimates.argmin(axis=1))
