"""The statistics behind a report: 95% intervals, and pass@k."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Z = NormalDist().inv_cdf(0.975)


def mean(values: NDArray[Any]) -> float | None:
    return float(values.mean()) if len(values) else None


def wilson_interval(rate: float, trials: int) -> list[float]:
    """The 95% Wilson score interval. Loading scipy's takes longer than scoring a baseline."""
    middle = (rate * trials + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(rate * trials * (1 - rate) + _Z**2 / 4) / (trials + _Z**2)
    return [middle - half if rate else 0.0, middle + half if rate < 1 else 1.0]


def t_interval(samples: list[Any], low: float, high: float) -> list[float] | None:
    """The 95% interval for the sum of the samples' means: Student's for one, Welch's for two."""
    counts = np.array([len(sample) for sample in samples])
    if counts.min() < 2:
        return None
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / counts
    total = variances.sum()
    freedom = total**2 / (variances**2 / (counts - 1)).sum() if total else 1
    ends = sum(map(np.mean, samples)) + np.array([-1, 1]) * t_factor(freedom) * np.sqrt(total)
    return [float(end) for end in ends.clip(low, high)]


def t_factor(freedom: float) -> float:
    """Half the width of Student's 95% interval, in standard errors."""
    from scipy.special import stdtrit  # `scipy.stats` takes a second longer to load

    return float(stdtrit(freedom, 0.975))


def pass_at_k(successes: NDArray[Any], samples: int) -> dict[int, float | None]:
    """For each k, the chance that k of a board's samples hold a success (Chen and others, 2021).

    `successes` counts them for each board.
    """
    counts, boards = np.unique(successes, return_counts=True)
    left = samples - np.arange(samples)
    all_fail = np.cumprod((left - counts[:, None]).clip(min=0) / left, axis=1)
    passed = boards @ (1 - all_fail)
    return {k: float(n / boards.sum()) if len(boards) else None for k, n in enumerate(passed, 1)}
