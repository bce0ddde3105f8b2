"""Learning curves, from the `progress.csv` of one run or of many."""

import contextlib
import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents._utils.messages import notice, spell
from slide_agents.files import storage
from slide_agents.protocol.conditions import (
    WAYS,
    Conditions,
    Facts,
    differences,
    require_equal,
    ways_of,
)
from slide_agents.runs import figures
from slide_agents.runs.groups import facts_of, named_groups, notes_on
from slide_agents.runs.record import Run
from slide_env._utils.checks import one_of, real_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEST = {
    "test/solve_rate": "Test boards solved",
    "test/mean_length": "Moves on the solved test boards",
    "test/ratio": "Moves over the optimal or best known",
}
_TRAINING = {
    "rollout/success_rate": "Training episodes solved (not a test score)",
    "rollout/ep_len_mean": "Moves in a training episode",
}
SOLVE_RATES = {"test/solve_rate": "test boards", "rollout/success_rate": "training episodes"}
_Log = dict[str, dict[int, float]]  # for each column, its value at each step


def plot_curves(
    runs: Iterable[Any] | Mapping[str, Any],
    path: str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
    threshold: float | None = None,
) -> "Figure":
    """Plot runs' learning curves against env steps.

    A line is a group's mean, as far as all its seeds have come. Its band goes from the lowest seed
    to the highest.

    Args:
        runs: Runs, or folders of them. They are grouped as in `compare`: by settings, or by a dict.
        path: A .png, .svg or .pdf file to save the figure in.
        columns: The columns of `progress.csv` to plot. The default is the `test/` columns. If a
            run has none, the solve rate and length of the training episodes get panels too.
        threshold: A solve rate to mark with a line.
    """
    from matplotlib.ticker import EngFormatter

    if threshold is not None:
        real_number(spell("threshold"), threshold, 0, 1)
    groups = read_curves(runs)
    logs = [log for seeds in groups.values() for _, log in seeds]
    keys = _choose_columns(columns, logs)
    figure = figures.new_figure([(_TEST | _TRAINING).get(key, key) for key in keys], "Env steps")
    for key, axes in zip(keys, figure.axes, strict=True):
        for number, (name, seeds) in enumerate(groups.items()):
            if all(key in log for _, log in seeds):
                steps, values = _aligned([log[key] for _, log in seeds])
                figures.draw_seeds(axes, steps, values, number)
            elif columns:
                notice(f"{name} has no curve of {key}, because not all its runs have logged that")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if key in SOLVE_RATES:
            figures.show_percent(axes)
            if threshold is not None:
                axes.axhline(threshold, color="grey", linestyle=":")
    tests = tests_of(groups) if _TEST.keys() & keys else {}
    apart, legend = differences(tests), []
    for name, seeds in groups.items():
        count = f", {len(seeds)} seeds" if len(seeds) > 1 else ""
        legend.append(name + count + (f": {apart[name]}" if name in apart else ""))
    title = "Learning curves."
    if len(groups) < len(logs):
        title += " Band: lowest to highest seed."
    if tests and not apart:
        facts = next(iter(tests.values()))
        ways = "".join(f", {WAYS[way].format(value)}" for way, value in ways_of(facts).items())
        title += f" Tested on {facts['boards']} ({facts['source']}){ways}."
    return figures.finish(figure, title, legend, path)


def read_curves(runs: Iterable[Any] | Mapping[str, Any]) -> dict[str, list[tuple[Run, _Log]]]:
    """Each group's runs, with their logs."""
    groups, found = named_groups(runs), {}
    for name, members in groups.items():
        seeds = list(map(_read_log, members))
        facts = {str(run.folder): facts_of(run, _tested(run, log)) for run, log in seeds}
        require_equal(f"the runs of {name}", facts)
        found[f"{name} (unfinished)" if seeds[0][0].shortfall else name] = seeds
    for note in notes_on(list(groups.items())):
        notice(note)
    return found


def tests_of(groups: Mapping[str, list[tuple[Run, _Log]]]) -> dict[str, Facts]:
    """What must be equal for the groups' test scores to be compared."""
    tested = {name: _tested(*seeds[0]) for name, seeds in groups.items()}
    return {name: own.facts(of_seeds=False) for name, own in tested.items() if own}


def _tested(run: Run, log: _Log) -> Conditions | None:
    return run.conditions if "test/solve_rate" in log else None


def _read_log(name: Any) -> tuple[Run, _Log]:
    run = Run.find(name)
    if run is None:
        storage.locate(name)  # it says why a name is no run folder
        raise ValueError(f"{name} has no learning curve: it is an agent with no run's config.json")
    path, log = run.folder / storage.PROGRESS, _Log()
    try:
        rows = list(csv.DictReader(path.read_text("utf-8-sig", "replace").splitlines()))
    except csv.Error as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    for row in rows:
        if None in row.values():  # the run was killed while it wrote this row
            continue
        for key, cell in row.items():
            with contextlib.suppress(KeyError, TypeError, ValueError):  # an empty cell, or text
                step, value = int(row["time/total_timesteps"]), float(cell)
                log.setdefault(key, {})[step] = value
    return run, log


def _choose_columns(columns: Sequence[str] | None, logs: list[_Log]) -> list[str]:
    logged = sorted(set().union(*logs))
    if columns:
        wanted = [columns] if isinstance(columns, str) else dict.fromkeys(columns)
        return [one_of("each column", key, logged) for key in wanted]
    all_tested = all("test/solve_rate" in log for log in logs)
    default = _TEST if all_tested else _TEST | _TRAINING
    return [key for key in default if key in logged] or ["test/solve_rate"]


def _aligned(seeds: list[dict[int, float]]) -> tuple[Any, Any]:
    """Seeds log at different steps, so each one is interpolated at the steps of them all."""
    first, last = max(map(min, seeds)), min(map(max, seeds))
    steps = np.unique([step for seed in seeds for step in seed if first <= step <= last])
    return steps, [np.interp(steps, *np.transpose(sorted(seed.items()))) for seed in seeds]
