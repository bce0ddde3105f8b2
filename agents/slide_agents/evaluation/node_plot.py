"""What search buys: the ratio against the nodes that it took."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from slide_agents.evaluation.report import Report
from slide_env._utils.checks import real_number, refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LINEAR_BELOW = 0.001  # of the ratio's excess over 1, which is on a log scale above that


def plot_nodes(
    curves: Mapping[str, Sequence[Report]],
    path: str | os.PathLike[str] | None = None,
    *,
    marks: Mapping[str, tuple[float, float]] | None = None,
) -> "Figure":
    """Plot the ratio against the mean nodes a board, and save it to `path` if one is given.

    Args:
        curves: For each name, its reports at several widths or weights, all on the same boards.
            A point that left boards unsolved is hollow, and says what share it solved.
        marks: For each name, the `(nodes, ratio)` of a result from elsewhere.
    """
    from matplotlib.figure import Figure

    from slide_agents.evaluation.plots import MARKERS, as_text, check_format, save

    if path is not None:
        check_format(path)
    first = _first_of(curves)
    is_proven = first._boards.best_known is None
    key = "ratio" if is_proven else "ratio_to_best_known"
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes, lines = figure.subplots(), []
    for number, (name, reports) in enumerate(curves.items()):
        summaries = [summary for report in reports if (summary := report.summary())["solved"]]
        if any(summary[key] is None or not summary["mean_nodes"] for summary in summaries):
            raise ValueError(f"{name} cannot be plotted: that needs optimal lengths, and its nodes")
        lines.append(_draw(axes, summaries, key, f"C{number}", MARKERS[number % len(MARKERS)]))
    for name, (nodes, ratio) in (marks or {}).items():
        place = real_number(f"the nodes of {name}", nodes, 1), real_number(name, ratio, 0) - 1
        [star] = axes.plot(*place, "*", color="0.25", markersize=10)
        axes.annotate(as_text(name), place, (6, 2), textcoords="offset points", size=9)
    names = [as_text(name) for name in curves]
    if marks:
        lines, names = [*lines, star], [*names, "from elsewhere, on other boards"]
    axes.legend(lines, names, frameon=False)
    _dress(axes, "optimal moves" if is_proven else "the best known (not proven optimal)")
    axes.set_title(f"{len(first._boards):,} boards of size {first.summary()['size']}", loc="left")
    save(figure, path)
    return figure


def _first_of(curves: Any) -> Report:
    groups = list(curves.values()) if isinstance(curves, Mapping) else []
    are_lists = groups and all(isinstance(group, list | tuple) and group for group in groups)
    if not (are_lists and all(isinstance(each, Report) for group in groups for each in group)):
        raise refuse("curves", "a dict from each name to a list of reports", curves)
    first: Report = groups[0][0]
    for name, reports in curves.items():
        if not all(first._boards.same_as(report._boards) for report in reports):
            raise ValueError(f"a report of {name} is on other boards than the first")
    return first


def _draw(axes: "Axes", summaries: list[dict[str, Any]], key: str, colour: str, marker: str) -> Any:
    points = sorted((each["mean_nodes"], each[key] - 1, each["solve_rate"]) for each in summaries)
    nodes, excess = [point[0] for point in points], [point[1] for point in points]
    [line] = axes.plot(nodes, excess, color=colour, marker=marker)
    for x, y, share in points:
        if share < 1:
            axes.plot(x, y, marker, color=colour, markerfacecolor="white")
            text = f"{min(max(share, 0.001), 0.999):.1%} solved"
            axes.annotate(text, (x, y), (7, 3), textcoords="offset points", color=colour, size=8)
    return line


def _dress(axes: "Axes", baseline: str) -> None:
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=_LINEAR_BELOW, linscale=0.5)
    axes.margins(x=0.1, y=0.08)
    low, high = axes.get_ylim()
    axes.set_yticks([0, *(step * 10.0**power for power in range(-3, 2) for step in (1, 3))])
    axes.set_ylim(min(low, -_LINEAR_BELOW / 5), high)
    axes.yaxis.set_major_formatter(lambda excess, _: f"{1 + excess:g}")
    axes.set(xlabel="Nodes a board", ylabel=f"Moves over {baseline}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
