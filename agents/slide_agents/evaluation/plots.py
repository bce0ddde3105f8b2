"""The figures against true distance. This leaves pyplot and its global state alone."""

import io
import os
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from slide_agents.evaluation.scores import Outcomes
from slide_agents.outputs import write_output
from slide_env._utils.checks import one_of
from slide_env._utils.escaping import for_terminal
from slide_env._utils.paths import as_path

# For each name, a summary and the outcomes of each of its seeds.
Groups: TypeAlias = dict[str, list[tuple[dict[str, Any], Outcomes]]]

_PANELS = {
    "solve_rate": "Solved",
    "ratio": "Moves over optimal moves, when solved",
    "optimal_rate": "Solved optimally",
    "loops": "Stuck in a loop",
}
MARKERS = "osD^vP"


def check_format(path: str | os.PathLike[str]) -> None:
    known = [f".{kind}" for kind in FigureCanvasBase.get_supported_filetypes()]
    one_of("the plot's file type", as_path(path).suffix.lower(), known)


def as_text(name: object) -> str:
    """matplotlib would read what stands between dollars as a formula."""
    return for_terminal(name).replace("$", r"\$")


def save(figure: Figure, path: str | os.PathLike[str] | None) -> None:
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=as_path(path).suffix[1:].lower(), dpi=120)
        write_output(path, picture.getvalue())


def plot(groups: Groups, path: str | os.PathLike[str] | None) -> Figure:
    if path is not None:
        check_format(path)
    summary, _ = next(iter(groups.values()))[0]
    known = sum(part["boards"] for part in summary["by_distance"])
    title = f"{summary['boards']:,} boards of size {summary['size']}"
    if known:
        figure = Figure(figsize=(10, 6.5), layout="constrained")
        _by_distance(figure, groups)
        title += f", {known:,} of known distance" * (known < summary["boards"])
    else:
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        _by_length(figure.subplots(), groups)
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    # Handles are passed because matplotlib drops a label that starts with an underscore.
    lines = figure.axes[0].lines[: len(groups)]
    names = [as_text(name) for name in groups]
    figure.legend(lines, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    figure.suptitle(title)
    save(figure, path)
    return figure


def _by_distance(figure: Figure, groups: Groups) -> None:
    panels = dict(zip(_PANELS, figure.subplots(2, 2, sharex=True).flat, strict=True))
    for number, reports in enumerate(groups.values()):
        runs = [summary["by_distance"] for summary, _ in reports]
        distances = [part["distance"] for part in runs[0]]
        colour, marker = f"C{number}", MARKERS[number % len(MARKERS)]
        for key, axes in panels.items():
            values = np.array([[_value(part, key) for part in run] for run in runs], float)
            axes.plot(distances, values.mean(axis=0), color=colour, marker=marker, markersize=3.5)
            low, high = values.min(axis=0), values.max(axis=0)
            if len(runs) == 1 and key == "solve_rate" and len(groups) == 1:
                low, high = np.transpose([part["solve_rate_interval"] for part in runs[0]])
            axes.fill_between(distances, low, high, color=colour, alpha=0.15, linewidth=0)
    for key, axes in panels.items():
        axes.set_title(_PANELS[key], loc="left", fontsize=11)
        if key == "ratio":
            low, high = axes.get_ylim() if axes.dataLim.y1 > 0 else (1, 1)
            axes.set_ylim(min(low, 0.99), max(high, 1.1))
        else:
            as_share(axes)
    if sum(map(len, groups.values())) == 1:
        panels["solve_rate"].set_title("Solved, with 95% interval", loc="left", fontsize=11)
    for key in ("optimal_rate", "loops"):
        panels[key].set_xlabel("True distance, in moves")


def _value(part: dict[str, Any], key: str) -> Any:
    return part[key] / part["boards"] if key == "loops" else part[key]


def _by_length(axes: Axes, groups: Groups) -> None:
    """With no distances to plot against: how many boards are solved within so many moves."""
    outcomes = [[own for _, own in reports] for reports in groups.values()]
    longest = max(run.lengths[run.solved].max(initial=1) for runs in outcomes for run in runs)
    moves = np.arange(longest * 21 // 20 + 2)
    for number, runs in enumerate(outcomes):
        solved = [np.sort(run.lengths[run.solved]).searchsorted(moves, "right") for run in runs]
        shares, colour = np.array(solved) / len(runs[0].solved), f"C{number}"
        axes.step(moves, shares.mean(axis=0), where="post", color=colour)
        low, high = shares.min(axis=0), shares.max(axis=0)
        axes.fill_between(moves, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
    axes.set_title("Solved within so many moves", loc="left", fontsize=11)
    axes.set_xlabel("Moves")
    as_share(axes)


def as_share(axes: Axes) -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
