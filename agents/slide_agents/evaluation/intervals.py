"""95% intervals by Student's t. scipy takes a second to load, so it loads on first use."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.scores import Outcomes


def t_interval(
    values: Sequence[float] | NDArray[Any], bounds: tuple[float, float] = (-np.inf, np.inf)
) -> list[float] | None:
    """For the mean of `values`, within the `bounds` that it can have. It takes two values."""
    if len(values) < 2:
        return None
    from scipy import stats

    spread = np.array(stats.t.interval(0.95, len(values) - 1)) * np.std(values, ddof=1)
    ends = np.mean(values) + spread / np.sqrt(len(values))
    return [float(end) for end in ends.clip(*bounds)]


def over_seeds(key: str, values: list[float | None]) -> dict[str, Any]:
    """Leaving out a seed that solved nothing would flatter the rest, so then all is unknown."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return dict.fromkeys(("mean", "std", "interval"))
    least = min(1, *known) if key.startswith("ratio") else 0
    return {
        "mean": statistics.fmean(known),
        "std": statistics.stdev(known) if len(known) > 1 else None,
        "interval": t_interval(known, (least, 1 if key.endswith("_rate") else np.inf)),
    }


def paired(one: list[Outcomes], other: list[Outcomes]) -> dict[str, Any]:
    """`one` minus `other`, board by board. Each side is the mean of its seeds on that board."""

    def gap(name: str) -> NDArray[np.float64]:
        ours, theirs = ([getattr(run, name) for run in side] for side in (one, other))
        return np.asarray(np.mean(ours, axis=0) - np.mean(theirs, axis=0))

    by_all = np.all([run.solved for run in one + other], axis=0)
    wins, moves = gap("solved"), gap("lengths")[by_all]
    # Bonett and Price's win for each side keeps it from shrinking to nothing where they all agree.
    return {
        "solve_rate": float(wins.mean()),
        "solve_rate_interval": t_interval(np.append(wins, [-1, 1]), (-1, 1)),
        "solved_by_both": len(moves),
        "mean_length": float(moves.mean()) if len(moves) else None,
        "mean_length_interval": t_interval(moves),
    }
