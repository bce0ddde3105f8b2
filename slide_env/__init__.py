"""The sliding-tile puzzle: its rules, an optimal solver, and Gymnasium environments.

Importing this package registers the ids. It loads neither torch nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from slide_env.board import Board
from slide_env.rules import Action
from slide_env.scrambling import random_move, scramble
from slide_env.solution import Solution

if TYPE_CHECKING:
    from slide_env import wrappers
    from slide_env.notation import read_boards, write_boards
    from slide_env.render.animation import write_gif
    from slide_env.solver import distance, solve, solve_many

__version__ = "0.1.0"
__all__ = [
    "Action",
    "Board",
    "Solution",
    "distance",
    "random_move",
    "read_boards",
    "scramble",
    "solve",
    "solve_many",
    "wrappers",
    "write_boards",
    "write_gif",
]

_LAZY = {
    "distance": "solver",
    "solve": "solver",
    "solve_many": "solver",
    "read_boards": "notation",
    "write_boards": "notation",
    "write_gif": "render.animation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "wrappers":
            return import_module("slide_env.wrappers")
        if name in _LAZY:
            return getattr(import_module(f"slide_env.{_LAZY[name]}"), name)
        raise AttributeError(f"module 'slide_env' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _register(env_id: str, **defaults: Any) -> None:
    # The env enforces its own call order, so gym.make adds no wrapper to pay for at each step.
    gymnasium.register(
        env_id,
        entry_point="slide_env.env:SlidePuzzleEnv",
        vector_entry_point="slide_env.vector:SlidePuzzleVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs=defaults,
    )


_register("SlidePuzzle-v0")
for _side in (3, 4, 5):
    _register(f"SlidePuzzle-{_side}x{_side}-v0", size=_side, scramble_depth="uniform")
