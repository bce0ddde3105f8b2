"""Heuristics: those that know their goal, and the checks on any that a search is given."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents._utils.hooks import UserCode
from slide_agents.search.greedy import Attempts
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.arrays import as_tiles, moved, require_solvable
from slide_env.board import as_board
from slide_env.goals import Goal, as_goal
from slide_env.rules import Shape, Tiles

Heuristic: TypeAlias = Callable[..., Any]
"""From uint8 `(N, cells)` tiles to `(N,)` estimated moves to go."""
# While a search calls a plain function: its goal, and whether it is a beam search.
_UNGUIDED: ContextVar[tuple[Goal, bool] | None] = ContextVar("unguided", default=None)


@dataclass(frozen=True, eq=False, repr=False)
class Guide:
    """A heuristic that brings its size, its goal and maybe its own beam, as `agent.heuristic` does.

    A function that wraps it hides those from the search. It warns where that changes the result.
    """

    estimate: Callable[[Tiles, Any], NDArray[np.float32]]  # of checked tiles, and their pictures
    goal: Board
    adapt: Callable[[Any, Any], tuple[Board, "Guide"]]  # reads a board, and serves it and a goal
    beam: Callable[[Tiles, int, int, str], Attempts] | None = None  # as `beam.local_beam` does
    logits: Callable[[Tiles], NDArray[Any]] | None = None  # of a policy that a beam keeps near
    __name__ = "heuristic"

    def __call__(self, tiles: Tiles, pictures: NDArray[Any] | None = None) -> NDArray[np.float32]:
        """`(N,)` estimated moves to go. `pictures` is as in `Agent.play`."""
        goal, is_beam = _UNGUIDED.get() or (None, False)
        if goal and goal.shape == self.shape and goal.board != self.goal:
            own = as_goal(self.goal, self.shape)
            _warn(f'is for the goal "{own}", but the search is for "{goal}": check goal=')
        if is_beam and (self.beam or self.logits):
            _warn("gets the general beam search, and not its network's own")
        return self.estimate(as_tiles(self.shape, tiles, "tiles"), pictures)

    @property
    def shape(self) -> Shape:
        return self.goal.shape

    def for_goal(self, goal: Any) -> "Guide":
        return self.adapt(self.goal, as_goal(goal, self.shape))[1]


def _warn(what: str) -> None:
    warnings.warn(f"inside a function of your own, this agent's heuristic {what}", stacklevel=3)


def search_inputs(board: Any, heuristic: Heuristic, goal: Any) -> tuple[Tiles, Heuristic, Goal]:
    """A solvable board as `(1, cells)`, the heuristic and the goal. A guide's is the default."""
    if isinstance(heuristic, Guide):
        board, heuristic = heuristic.adapt(board, goal)
        goal = heuristic.goal
    board = as_board(board)
    tiles, goal = np.array([board.tiles], np.uint8), as_goal(goal, board.shape)
    require_solvable(goal, tiles, "board")
    return tiles, heuristic, goal


def checked(heuristic: Heuristic, goal: Goal, is_beam: bool = False) -> Heuristic:
    """The same function, which now raises unless it returns a finite number for each board."""
    if not callable(heuristic):
        raise refuse("heuristic", "a function from (N, cells) tiles to (N,) moves to go", heuristic)
    code = UserCode("heuristic", heuristic)

    def estimate(tiles: Tiles, pictures: NDArray[Any] | None = None) -> NDArray[np.float64]:
        if isinstance(heuristic, Guide):
            return code.numbers(heuristic.estimate(tiles, pictures), tiles, goal.shape)
        before = _UNGUIDED.set((goal, is_beam))
        try:
            return code.numbers(code(tiles.copy()), tiles, goal.shape)  # it may keep or change them
        finally:
            _UNGUIDED.reset(before)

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
