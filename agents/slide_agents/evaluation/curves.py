"""Several runs' learning curves in one picture, with a band over each experiment's seeds."""

import contextlib
import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slide_agents import storage
from slide_agents.evaluation.seeds import grouped, notes_on_groups
from slide_agents.evaluation.stored_runs import StoredRun
from slide_agents.evaluation.tables import marked
from slide_agents.messages import notice
from slide_env._utils.checks import one_of, refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STEPS, _DEPTH = "time/total_timesteps", "curriculum/depth"
_TITLES = {"rollout/success_rate": "Episodes solved", "rollout/ep_len_mean": "Moves an episode"}
_MOST_ACROSS = 3
_Log = dict[str, NDArray[np.float64]]
"""For each column, its `(2, N)` steps and values."""


def plot_curves(
    runs: Iterable[Any] | Mapping[str, Any],
    path: str | os.PathLike[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
) -> "Figure":
    """Plot runs' learning curves against env steps, and save them to `path` if one is given.

    A line is a group's mean, in a band from its lowest seed to its highest. It is dashed while any
    seed is on its curriculum's easier boards.

    Args:
        runs: Run folders, which are grouped as in `compare`: by their settings, or by a dict.
        path: A .png, .svg or .pdf file.
        columns: Those of `progress.csv` to plot. By default the solve rate and episode length.
    """
    from matplotlib.figure import Figure

    from slide_agents.evaluation.plots import as_text, check_format, save

    if path is not None:
        check_format(path)
    given = grouped([runs] if isinstance(runs, str | os.PathLike) else runs, "runs")
    groups = {name: [_run(one) for one in members] for name, members in given.items()}
    logs = {name: [_read(run) for run in members] for name, members in groups.items()}
    logged = sorted({key for group in logs.values() for log in group for key in log})
    wanted = [columns] if isinstance(columns, str) else columns or _TITLES
    keys = list(dict.fromkeys(one_of("each column", key, logged) for key in wanted))
    for note in notes_on_groups(given):
        notice(note)

    across, down = min(len(keys), _MOST_ACROSS), -(-len(keys) // _MOST_ACROSS)
    figure = Figure(figsize=(max(7, 5 * across), 3.4 * down + 1), layout="constrained")
    panels = {key: figure.add_subplot(down, across, at) for at, key in enumerate(keys, 1)}
    lines, names, is_dashed = [], [], False
    for number, (name, members) in enumerate(groups.items()):
        until = max(map(_end_of_curriculum, members, logs[name]))
        style: dict[str, Any] = {"color": f"C{number}", "linewidth": 1.5 + number // 10}
        for key, axes in panels.items():
            if all(key in log for log in logs[name]):
                _draw(axes, [log[key] for log in logs[name]], until, style)
            else:
                notice(f"{name} has no curve of {key}, as not every run of it has logged that")
        lines += figure.axes[0].plot([], [], **style)
        seeds = f", {len(members)} seeds" * (len(members) > 1)
        names.append(as_text(marked(name, any(run.shortfall for run in members)) + seeds))
        is_dashed |= until > 0
    for key, axes in panels.items():
        _dress(axes, key, as_text(_TITLES.get(key, key)))
    legend = ["Band: lowest to highest seed."] * any(len(group) > 1 for group in groups.values())
    legend += ["Dashed: on the curriculum's easier boards."] * is_dashed
    figure.suptitle(" ".join(["In training.", *legend]), fontsize=10)
    across = max(1, int(10 * figure.get_figwidth()) // (max(map(len, names)) + 8))
    figure.legend(lines, names, loc="outside lower center", ncols=across, frameon=False)
    save(figure, path)
    return figure


def _run(name: Any) -> StoredRun:
    if not isinstance(name, str | os.PathLike):
        raise refuse("each run", "a run's folder", name)
    storage.locate(name)
    if (run := StoredRun.of(name)) is None:
        raise ValueError(
            f"{name} has no learning curve: it is an agent without a run's config.json"
        )
    return run


def _read(run: StoredRun) -> _Log:
    points: dict[str, dict[int, float]] = {}
    path = run.folder / "progress.csv"
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            rows = list(csv.DictReader(file))
        except csv.Error as error:
            raise ValueError(f"{path} is damaged: {error}") from error
    # A kill may cut the last row short, and a callback may log text.
    for row in (row for row in rows if None not in row.values()):
        for key, cell in row.items():
            with contextlib.suppress(KeyError, TypeError, ValueError):
                step, value = int(row[_STEPS]), float(cell)
                points.setdefault(key, {})[step] = value
    if not points:
        raise ValueError(f"{path} holds no rows to plot")
    return {key: np.transpose(sorted(values.items())) for key, values in points.items()}


def _end_of_curriculum(run: StoredRun, log: _Log) -> float:
    steps, depths = log.get(_DEPTH, np.zeros((2, 0)))
    last: Any = run.settings.get("scramble_depth")
    deepest = 0 if last in (None, "uniform") else np.max(last)
    return float(steps[~np.isin(depths, (0, deepest))].max(initial=0))


def _draw(axes: "Axes", seeds: list[NDArray[Any]], until: float, style: dict[str, Any]) -> None:
    """Seeds log at different steps, so each is read off at them all, as far as all have come."""
    steps = np.unique(np.concatenate([own for own, _ in seeds]))
    first, last = max(own[0] for own, _ in seeds), min(own[-1] for own, _ in seeds)
    steps = steps[(first <= steps) & (steps <= last)]
    values = np.array([np.interp(steps, *seed) for seed in seeds])
    marker = "." if len(steps) < 20 else None
    for part, kind in ((steps >= until, "-"), (steps <= until, "--")):
        axes.plot(steps[part], values.mean(axis=0)[part], kind, marker=marker, **style)
    low, high = values.min(axis=0), values.max(axis=0)
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.2, linewidth=0)


def _dress(axes: "Axes", key: str, title: str) -> None:
    from matplotlib.ticker import EngFormatter

    from slide_agents.evaluation.plots import as_share

    axes.set_title(title, loc="left", fontsize=11)
    axes.set_xlabel("Env steps")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if key == "rollout/success_rate":
        as_share(axes)
