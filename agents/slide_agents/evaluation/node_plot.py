"""What search buys: the ratio against the nodes that it took."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents.evaluation.report import Report
from slide_agents.evaluation.tables import label
from slide_agents.runs import figures
from slide_env._utils.checks import real_number, refuse
from slide_env.rules import shape_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINEAR_BELOW = 0.001  # of the ratio's excess over 1, which is on a log scale above that


def plot_nodes(
    curves: Mapping[str, Sequence[Report]],
    path: str | os.PathLike[str] | None = None,
    *,
    marks: Mapping[str, tuple[float, float]] | None = None,
) -> "Figure":
    """Plot the ratio against the mean number of nodes for a board.

    Args:
        curves: For each name, its reports at several widths or weights, all on the same boards.
            A point that left boards unsolved is hollow, and says what share it solved.
        path: A .png, .svg or .pdf file to save the figure in.
        marks: For each name, the `(nodes, ratio)` of a result on other boards.
    """
    groups = list(curves.values()) if isinstance(curves, Mapping) else []
    are_lists = groups and all(isinstance(group, list | tuple) and group for group in groups)
    if not (are_lists and all(isinstance(one, Report) for group in groups for one in group)):
        raise refuse("curves", "a dict from each name to a list of reports", curves)
    boards = groups[0][0].board_set
    is_proven = boards.best_known is None
    key, reference = ("ratio", "optimal") if is_proven else ("ratio_to_best_known", "best known")
    figure = figures.new_figure([f"Moves over {reference} moves"], "Nodes for each board")
    [axes], names = figure.axes, []
    for number, (name, reports) in enumerate(curves.items()):
        if not all(boards.label == report.board_set.label for report in reports):
            raise ValueError(f"a report of {name} is on other boards than the first")
        summaries = [report.details() for report in reports]
        names.append(label(name, *summaries))
        summaries = [summary for summary in summaries if summary["solved"]]
        if len(summaries) < len(reports):
            names[-1] += f" ({len(reports) - len(summaries)} not drawn: no board solved)"
        if any(summary[key] is None or not summary["mean_nodes"] for summary in summaries):
            raise ValueError(f"{name} cannot be plotted: that needs optimal lengths, and its nodes")
        points = sorted((one["mean_nodes"], one[key] - 1, one["solve_rate"]) for one in summaries)
        look = figures.style(number)
        axes.plot([x for x, _, _ in points], [y for _, y, _ in points], **look)
        for x, y, share in (point for point in points if point[2] < 1):
            axes.plot(x, y, markerfacecolor="white", **look)
            _annotate(axes, f"{np.clip(share, 0.001, 0.999):.1%} solved", (x, y), look["color"])
    for name, (nodes, ratio) in (marks or {}).items():
        place = real_number(f"the nodes of {name}", nodes, 1), real_number(name, ratio, 0) - 1
        axes.plot(*place, "*", color="0.25", markersize=10)
        _annotate(axes, name, place, "0.25")
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.5, subs=[3])
    axes.margins(x=0.1, y=0.08)
    axes.set_ylim(bottom=min(axes.get_ylim()[0], -_LINEAR_BELOW / 5))
    for set_formatter in (axes.yaxis.set_major_formatter, axes.yaxis.set_minor_formatter):
        set_formatter(lambda excess, _: f"{1 + excess:g}")
    title = f"{len(boards):,} boards of size {shape_name(boards.goal.shape)}"
    if marks:
        title += ". Stars are results from elsewhere, on other boards."
    return figures.finish(figure, title, names, path)


def _annotate(axes: Any, text: str, place: tuple[float, float], color: str) -> None:
    offset = {"xytext": (7, 3), "textcoords": "offset points"}
    axes.annotate(figures.as_text(text), place, color=color, size=8, **offset)
