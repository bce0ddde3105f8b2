"""What happened on each board, and the figures that sum it up."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.boards import UNKNOWN
from slide_agents.search.greedy import Attempts
from slide_env.solution import LETTERS

_Z = NormalDist().inv_cdf(0.975)
_LETTERS = np.frombuffer(LETTERS.encode(), np.uint8)


class Outcomes:
    """One attempt at each board. Until it is recorded, a board counts as solved in no moves."""

    def __init__(self, count: int) -> None:
        self.solved, self.looped = np.ones(count, np.bool_), np.zeros(count, np.bool_)
        self.lengths, self.nodes = np.zeros((2, count), np.int64)
        self.moves = [""] * count
        self.reasons: dict[int, str] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"reasons": {}} | state)  # older pickles have none

    def record(self, indices: NDArray[np.intp], attempts: Attempts) -> None:
        self.solved[indices], self.looped[indices] = attempts.solved, attempts.looped
        self.lengths[indices], self.nodes[indices] = attempts.lengths, attempts.nodes
        for index, moves, length in zip(indices, attempts.moves, attempts.lengths, strict=True):
            self.moves[index] = _LETTERS[moves[:length]].tobytes().decode()
        self.reasons.update(
            (indices.item(row), why) for row, why in (attempts.reasons or {}).items()
        )

    def reason(self, index: int) -> str:
        """Why this board was not solved."""
        usual = "ran out of steps" if self.moves[index] else "the search found no solution"
        return self.reasons.get(index, "went round in a loop" if self.looped[index] else usual)


def scores(outcomes: Outcomes, optimal: NDArray[np.int64], among: Any = ...) -> dict[str, Any]:
    """The figures for the boards that `among` picks, as plain numbers. None is unknown."""
    solved = outcomes.solved[among]
    count, wins = len(solved), int(solved.sum())
    lengths, best = outcomes.lengths[among][solved], optimal[among][solved]
    # The solver proves the easy boards first, so a ratio over only the known ones would mislead.
    known = bool((best != UNKNOWN).all())
    matched = int((lengths <= best).sum()) if known and (optimal[among] != UNKNOWN).any() else None
    return {
        "boards": count,
        "solved": wins,
        "solve_rate": wins / count,
        "solve_rate_interval": list(wilson_interval(wins, count)),
        "mean_length": float(lengths.mean()) if wins else None,
        "mean_optimal": float(best.mean()) if wins and known else None,
        "ratio": float(lengths.sum() / best.sum()) if known and best.sum() else None,
        "solved_optimally": matched,
        "optimal_rate": None if matched is None else matched / count,
        "loops": int(outcomes.looped[among].sum()),
        "mean_nodes": float(outcomes.nodes[among].mean()),
    }


def against_best_known(outcomes: Outcomes, best_known: NDArray[np.int64] | None) -> dict[str, Any]:
    """These have names of their own, so that nobody takes them for figures against the optimum."""
    if best_known is None or not outcomes.solved.any():
        return {"mean_best_known": None, "ratio_to_best_known": None}
    lengths, best = outcomes.lengths[outcomes.solved], best_known[outcomes.solved]
    return {
        "mean_best_known": float(best.mean()),
        "ratio_to_best_known": float(lengths.sum() / best.sum()),
    }


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays honest at rates of 0 and 1.

    Every table has it, and loading scipy's would take longer than scoring a baseline.
    """
    middle = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (1 - successes / trials) + _Z**2 / 4) / (trials + _Z**2)
    return (middle - half if successes else 0.0), (middle + half if successes < trials else 1.0)
