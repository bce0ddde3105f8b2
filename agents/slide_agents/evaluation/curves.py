"""Learning curves, from the `progress.csv` of one run or of many."""

import contextlib
import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents import storage
from slide_agents.evaluation import plots
from slide_agents.evaluation.runs import Groups, Run
from slide_agents.messages import notice
from slide_env._utils.checks import one_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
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
    to the highest. A training figure is dashed while any seed is on the curriculum's easier boards.

    Args:
        runs: Run folders. They are grouped as in `compare`: by their settings, or by a dict.
        path: A .png, .svg or .pdf file to save the figure in.
        columns: The columns of `progress.csv` to plot. The default is the `test/` columns. If a
            run has none, the solve rate and length of the training episodes get panels too.
    """
    from matplotlib.ticker import EngFormatter

    given = Groups([runs] if isinstance(runs, str | os.PathLike) else runs, "runs")
    logs = [_read_log(name) for name in given.members]
    groups = given.named(list(map(str, given.members)))
    keys = _choose_columns(columns, [log for _, log in logs])
    for note in given.notes:
        notice(note)

    titles = [(_TEST | _TRAINING).get(key, key) for key in keys]
    figure, names = plots.new_figure(titles, min(len(keys), 3), "Env steps"), []
    for number, (name, places) in enumerate(groups.items()):
        members = [logs[place] for place in places]
        easier_until = max(_end_of_curriculum(*member) for member in members)
        for key, axes in zip(keys, figure.axes, strict=True):
            if all(key in log for _, log in members):
                dashed_until = 0 if key.startswith("test/") else easier_until
                _draw(axes, [log[key] for _, log in members], dashed_until, number)
            elif columns:
                notice(f"{name} has no curve of {key}, because not all its runs have logged that")
        label = f"{name} (unfinished)" if any(run.shortfall for run, _ in members) else name
        names.append(f"{label}, {len(members)} seeds" if len(members) > 1 else label)
    for key, axes in zip(keys, figure.axes, strict=True):
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", nbins=6)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if key in ("test/solve_rate", "rollout/success_rate"):
            plots.show_percent(axes)
    title = "Learning curves."
    if len(groups) < len(logs):
        title += " Band: lowest to highest seed."
    if any(line.is_dashed() for axes in figure.axes for line in axes.lines):
        title += " Dashed: on the curriculum's easier boards."
    return plots.finish(figure, title, names, path)


def _read_log(name: Any) -> tuple[Run, _Log]:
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
    return run, log


def _choose_columns(columns: Sequence[str] | None, logs: list[_Log]) -> list[str]:
    logged = sorted(set().union(*logs))
    if columns:
        wanted = [columns] if isinstance(columns, str) else dict.fromkeys(columns)
        return [one_of("each column", key, logged) for key in wanted]
    all_tested = all("test/solve_rate" in log for log in logs)
    default = _TEST if all_tested else _TEST | _TRAINING
    return [key for key in default if key in logged] or ["test/solve_rate"]


def _end_of_curriculum(run: Run, log: _Log) -> int:
    final: Any = run.settings.get("scramble_depth")
    final = 0 if final in (None, "uniform") else np.max(final)
    depths = log.get("curriculum/depth", {})
    return max((step for step, depth in depths.items() if depth not in (0, final)), default=0)


def _draw(axes: "Axes", seeds: list[dict[int, float]], dashed_until: int, number: int) -> None:
    # Seeds log at different steps, so each one is interpolated at the steps of them all.
    first, last = max(map(min, seeds)), min(map(max, seeds))
    steps = np.unique([step for seed in seeds for step in seed if first <= step <= last])
    values = np.array([np.interp(steps, *np.transpose(sorted(seed.items()))) for seed in seeds])
    look = plots.style(number) | ({"marker": None} if len(steps) > 40 else {})
    for part, line in ((steps >= dashed_until, "-"), (steps <= dashed_until, "--")):
        if part.any():
            plots.draw_seeds(axes, steps[part], values[:, part], linestyle=line, **look)
