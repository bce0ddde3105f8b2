"""Short solutions where no optimum can be proven: a beam search by the shipped `local` network.

The constructive solver stands behind it, so there is always a solution. Every goal here is a
standard one. A result is worthless once `stop` is set.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from slide_env._utils.checks import free_memory
from slide_env._utils.threads import CORES, Flag
from slide_env.goals import Goal, as_goal
from slide_env.rules import Shape, Tiles
from slide_env.solver.constructing import Found, place, shorten
from slide_env.solver.local import beam
from slide_env.solver.local.estimate import Weights, quantized

WEIGHTS = Path(__file__).parent / "local" / "weights.npz"

_QUICK, _WIDEST_USUAL, _WIDEST = 32, 4096, 1 << 22
_USUAL_NODES = 1_500_000  # about a second. Counting nodes gives the same moves on any machine


def quickly(tiles: Tiles, goal: Goal, stop: Flag) -> Found:
    """A narrow beam or construction, whichever is shorter."""
    beamed, searched = carefully(tiles, goal, stop, _QUICK)
    placed, steered = place(tiles, goal, stop)
    placed, tried = shorten(tiles, goal.shape, placed, stop)
    return min(beamed, placed, key=len), searched + steered + tried


def carefully(tiles: Tiles, goal: Goal, stop: Flag, width: int | None = None) -> Found:
    """A beam, by default of the usual width."""
    moves, searched = _by_beam(tiles, goal, width or _usual_width(tiles, goal), stop)
    moves, tried = shorten(tiles, goal.shape, moves, stop)
    return moves, searched + tried


def widths(tiles: Tiles, goal: Goal, growth: float, memory: int) -> list[int]:
    """Ever wider beams than the usual one, as far as they fit in `memory` bytes."""
    usual = _usual_width(tiles, goal)
    widest = min(_WIDEST, memory // beam.bytes_a_board(goal, _limit(tiles, goal)))
    last = int(math.log(max(widest / usual, 1), growth))
    return [round(usual * growth**step) for step in range(1, last + 1)]


def memory_a_core() -> int:
    return free_memory() // (2 * CORES)


@cache
def shipped_weights() -> Weights:
    with np.load(WEIGHTS) as stored:
        return quantized(stored["rows"].astype(np.float32), stored["numbers"].astype(np.float32))


def _by_beam(tiles: Tiles, goal: Goal, width: int, stop: Flag) -> Found:
    def guide(block: Tiles, shape: Shape) -> Found:
        nonlocal width
        own = as_goal(None, shape)
        found = beam.search(shipped_weights(), own, block, width, _limit(block, own), stop)
        width = max(width // 2, _QUICK)  # so that a beam that stalls often still ends soon
        return found.moves, found.nodes

    return place(tiles, goal, stop, guide)


def _limit(tiles: Tiles, goal: Goal) -> int:
    """More moves than a useful solution has. A beam meets about as many nodes for each board."""
    return 3 * int(goal.manhattan(tiles)) + 4 * len(tiles)


def _usual_width(tiles: Tiles, goal: Goal) -> int:
    return min(_USUAL_NODES // _limit(tiles, goal), _WIDEST_USUAL)
