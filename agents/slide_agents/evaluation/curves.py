"""Learning curves, from the `progress.csv` of one run or of many."""

import contextlib
import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents import storage
from slide_agents._utils.messages import notice
from slide_agents.evaluation import plots
from slide_agents.evaluation.runs import Run, as_groups, name_group, notes_on
from slide_env._utils.checks import one_of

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
_Log = dict[str, dict[int, float]]  # for each column, its value at each step


def plot_curves(
    runs: Iterable[Any] | Mapping[str, Any],
    path: str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
) -> "Figure":
    """Plot runs' learning curves against env steps.

    A line is a group's mean, as far as all its seeds have come. Its band goes from the lowest seed
    to the highest.

    Args:
        runs: Run folders. They are grouped as in `compare`: by their settings, or by a dict.
        path: A .png, .svg or .pdf file to save the figure in.
        columns: The columns of `progress.csv` to plot. The default is the `test/` columns. If a
            run has none, the solve rate and length of the training episodes get panels too.
    """
    from matplotlib.ticker import EngFormatter

    groups = as_groups([runs] if isinstance(runs, str | os.PathLike) else runs, "runs")
    logs = {str(run): _read_log(run) for _, members in groups for run in members}
    keys = _choose_columns(columns, list(logs.values()))
    for note in notes_on(groups):
        notice(note)

    titles = [(_TEST | _TRAINING).get(key, key) for key in keys]
    figure, legend = plots.new_figure(titles, "Env steps"), dict[str, str]()
    for number, (given_name, members) in enumerate(groups):
        name = name_group(given_name, list(map(str, members)), legend)
        for key, axes in zip(keys, figure.axes, strict=True):
            if all(key in logs[str(run)] for run in members):
                steps, values = _aligned([logs[str(run)][key] for run in members])
                plots.draw_seeds(axes, steps, values, number)
            elif columns:
                notice(f"{name} has no curve of {key}, because not all its runs have logged that")
        unfinished = any(run.shortfall for run in filter(None, map(Run.find, members)))
        label = f"{name} (unfinished)" if unfinished else name
        legend[name] = f"{label}, {len(members)} seeds" if len(members) > 1 else label
    for key, axes in zip(keys, figure.axes, strict=True):
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if key in ("test/solve_rate", "rollout/success_rate"):
            plots.show_percent(axes)
    band = " Band: lowest to highest seed." if len(groups) < len(logs) else ""
    return plots.finish(figure, f"Learning curves.{band}", list(legend.values()), path)


def _read_log(name: Any) -> _Log:
    storage.locate(name)  # it says why a name is no run folder
    run = Run.find(name)
    if run is None:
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
    return log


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
