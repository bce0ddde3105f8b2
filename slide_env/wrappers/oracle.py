"""The solver's view of every step, in `info`."""

from functools import lru_cache
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from slide_env.board import Board
from slide_env.env.attributes import IndependentCopies
from slide_env.goals import Goal
from slide_env.solver.solving import optimal_play
from slide_env.wrappers.base import has_restarted, puzzle_in


class Oracle(IndependentCopies, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Adds the ground truth to `info`, for imitation learning and for studying a policy.

    - `distance`: the length of a shortest solution of the board as it now stands.
    - `optimal_actions`: int8[4], 1 for each action that begins one, and all 0 at the goal. It takes
      no notice of `mask_undo`: after a wrong move, the undo is optimal.
    - `regret`: 1 + the new distance - the old. That is 0 for an optimal move, 1 for an invalid one
      and 2 for any other, so a solved episode's regrets add up to its wasted steps. 0 at reset.

    `reset` and `step` raise `ValueError` at a board whose shortest solution the solver cannot
    prove. The solver's manual lists the sizes on which it always can.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._puzzle = puzzle_in(env, "Oracle")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, {**info, **self._truth(), "regret": 0}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        before = self._puzzle.board
        observation, reward, terminated, truncated, info = self.env.step(action)
        info = {**info, **self._truth()}
        regret = 1 + info["distance"] - _optimal_play(before, self._puzzle.config.goal)[0]
        info["regret"] = 0 if has_restarted(self._puzzle) else regret
        return observation, reward, terminated, truncated, info

    def _truth(self) -> dict[str, Any]:
        length, marks = _optimal_play(self._puzzle.board, self._puzzle.config.goal)
        return {"distance": length, "optimal_actions": marks.astype(np.int8)}


@lru_cache(maxsize=1 << 14)  # a policy comes back to the same boards again and again
def _optimal_play(board: Board, goal: Goal) -> tuple[int, NDArray[np.bool_]]:
    lengths, marks = optimal_play(np.array([board.tiles], np.uint8), goal)
    return lengths.item(), marks[0]
