"""How many env steps runs took to reach a solve rate."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from slide_agents._utils.messages import notice, spell
from slide_agents.evaluation.estimates import t_interval
from slide_agents.evaluation.tables import cell, draw
from slide_agents.protocol.conditions import require_equal
from slide_agents.runs.curves import SOLVE_RATES, read_curves, tests_of
from slide_agents.runs.record import Run
from slide_env._utils.checks import one_of, real_number
from slide_env._utils.escaping import for_terminal

_EPISODES = ("size", "goal", "scramble_depth", "exact_depth", "start_boards")
_LIMITS = ("max_steps", "max_distance")
_Runs = Iterable[Any] | Mapping[str, Any]
_Seed = tuple[int, bool]  # its steps, and whether it got there


def steps_to_reach(
    runs: _Runs, threshold: float, column: str = "test/solve_rate"
) -> dict[str, list[int | None]]:
    """For each group, each seed's steps at its first logged solve rate of at least `threshold`.

    A seed that never got there has None. Groups that were tested under different conditions are
    refused.

    Args:
        runs: As in `plot_curves`.
        threshold: A solve rate, from 0 to 1.
        column: The test's rate, or `"rollout/success_rate"` for that of the training episodes.
    """
    groups = _reached(runs, threshold, column).items()
    return {name: [steps if got else None for steps, got in seeds] for name, seeds in groups}


def _reached(runs: _Runs, threshold: float, column: str) -> dict[str, list[_Seed]]:
    real_number(spell("threshold"), threshold, 0, 1)
    is_test = one_of("column", column, list(SOLVE_RATES)) == "test/solve_rate"
    groups, facts = {}, {}
    for name, seeds in read_curves(runs).items():
        if not all(column in log for _, log in seeds):
            notice(f"{for_terminal(name)} is left out: not all its runs have logged {column}")
        elif not is_test and any(run.settings.get("curriculum") for run, _ in seeds):
            notice(f"{for_terminal(name)} is left out: its curriculum makes {column} easy to reach")
        else:
            groups[name] = seeds
            facts[name] = {key: seeds[0][0].experiment.get(key) for key in _EPISODES + _LIMITS}
    require_equal("the groups", tests_of(groups) if is_test else facts)
    return {
        name: [_first(run, log[column], threshold) for run, log in seeds]
        for name, seeds in groups.items()
    }


def _first(run: Run, rates: dict[int, float], threshold: float) -> _Seed:
    """A miss counts at the run's budget, or at its last step if it did not get so far."""
    reached = [steps for steps, rate in rates.items() if rate >= threshold]
    budget = run.budget if run.budget and run.unit == "steps" else run.steps
    return min(reached, default=min(int(budget), run.steps)), bool(reached)


def threshold_table(runs: _Runs, threshold: float, column: str) -> str:
    rows = [["runs", "seeds", "never got there", "mean steps", "95% over seeds", "each seed"]]
    title = f"Env steps until {100 * threshold:g}% of the {SOLVE_RATES[column]} were first solved."
    for name, seeds in (groups := _reached(runs, threshold, column)).items():
        steps, misses = np.array([steps for steps, _ in seeds]), sum(not got for _, got in seeds)
        average = f"{'at least ' if misses else ''}{steps.mean():,.0f}"
        interval = cell(None if misses else t_interval([steps], 0, np.inf), ",.0f")
        each_seed = " ".join(f"{steps:,}" if got else "never" for steps, got in seeds)
        rows.append([name, str(len(seeds)), str(misses), average, interval, each_seed])
    if not all(got for seeds in groups.values() for _, got in seeds):
        title += " A seed that never got there counts at its budget, so its mean is a lower bound."
    return f"{title}\n\n{draw(rows, for_terminal)}"
