"""Test boards at the true distances that a user asks for."""

from typing import Any

import numpy as np

from slide_agents.protocol.boards import UNKNOWN, BoardSet, gather
from slide_agents.protocol.standard import COUNT, SEED
from slide_env._utils.checks import refuse, whole_pair
from slide_env.datasets.sampling import sample_tiles
from slide_env.goals import Goal, sized_goal
from slide_env.rules import Shape


def gather_at(
    distance: Any, boards: Any, shape: Shape | None, goal: Any, own_goal: Any
) -> BoardSet:
    """As `gather`, but only boards at `distance`. If none are given, they are drawn there."""
    if distance is None:
        return gather(boards, shape, goal, own_goal)
    span = whole_pair(distance)
    if span is None or not 1 <= span[0] <= span[1]:
        raise refuse("distance", "at least 1, or a rising pair (low, high) of those", distance)
    if boards is None:
        return _spread_over(sized_goal(own_goal if goal is None else goal, shape), *span)
    return _within(gather(boards, shape, goal, own_goal), *span)


def _spread_over(goal: Goal, low: int, high: int) -> BoardSet:
    tiles, optimal = sample_tiles(goal, COUNT, (low, high), set(), SEED, at_most=True)
    return BoardSet(_at_distance(low, high), goal, tiles, np.asarray(optimal))


def _within(boards: BoardSet, low: int, high: int) -> BoardSet:
    kept = boards.take((low <= boards.optimal) & (boards.optimal <= high))
    if not kept:
        raise ValueError(f"distance: none of the boards is known to be {_at_distance(low, high)}")
    kept.name += f", {_at_distance(low, high)}"
    if unknown := (boards.optimal == UNKNOWN).sum():
        kept.notes = [*kept.notes, f"{unknown:,} boards of unknown distance were left out."]
    return kept


def _at_distance(low: int, high: int) -> str:
    return f"at true distance {low}-{high}" if high > low else f"at true distance {low}"
