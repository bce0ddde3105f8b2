"""The four rewards, as data that every engine applies in the same way."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env.goals import Goal

REWARDS = ("step", "sparse", "manhattan", "misplaced")


class Rewards(NamedTuple):
    """A step pays `each_step`, plus the moved tile's fall in `potential[tile, cell]`.

    Solving adds `on_solving`, and an invalid move takes away `invalid_penalty`.
    """

    each_step: float
    on_solving: float
    invalid_penalty: float
    potential: NDArray[np.int16]


def make_rewards(name: str, goal: Goal, invalid_penalty: float) -> Rewards:
    distances = goal.distances
    shaped = {"manhattan": distances, "misplaced": distances > 0}
    potential = shaped.get(name, np.zeros_like(distances)).astype(np.int16)
    each_step, on_solving = (0.0, 1.0) if name == "sparse" else (-1.0, 0.0)
    return Rewards(each_step, on_solving, invalid_penalty, potential)
