"""The plot of scores against true distance."""

from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents.evaluation.tables import Summary, label, reach
from slide_agents.runs.figures import draw_seeds, finish, new_figure, show_percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS = {
    "solve_rate": "Solved",
    "ratio": "Moves over optimal moves, when solved",
    "optimal_rate": "Solved optimally",
    "loops": "Stuck in a loop",
}


def plot_scores(groups: dict[str, list[Summary]], path: Any) -> "Figure":
    """The figures against true distance, or against length where no distance is known."""
    fullest = max((run for runs in groups.values() for run in runs), key=lambda run: run["boards"])
    known = {part["distance"]: part["boards"] for part in fullest["by_distance"]}
    figure = _by_distance(groups, list(known)) if known else _by_length(groups)
    title = f"{fullest['boards']:,} boards of size {fullest['size']}"
    if 0 < sum(known.values()) < fullest["boards"]:
        title += f", {sum(known.values()):,} of known distance"
    names = [". ".join([label(name, *runs), *reach(runs[0])]) for name, runs in groups.items()]
    return finish(figure, title, names, path)


def _by_distance(groups: dict[str, list[Summary]], distances: list[int]) -> "Figure":
    figure = new_figure(list(_PANELS.values()), "True distance, in moves")
    for key, axes in zip(_PANELS, figure.axes, strict=True):
        for number, runs in enumerate(groups.values()):
            seeds = [_at_each_distance(run, key) for run in runs]
            draw_seeds(axes, distances, [list(map(seed.get, distances)) for seed in seeds], number)
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        if key != "ratio":
            show_percent(axes)
    return figure


def _at_each_distance(run: Summary, key: str) -> dict[int, float]:
    known = [part for part in run["by_distance"] if part[key] is not None]
    return {
        part["distance"]: part[key] / (part["boards"] if key == "loops" else 1) for part in known
    }


def _by_length(groups: dict[str, list[Summary]]) -> "Figure":
    figure = new_figure(["Solved within so many moves"], "Moves")
    longest = max(run["lengths"].max(initial=1) for runs in groups.values() for run in runs)
    moves = np.arange(longest + 2)
    for number, runs in enumerate(groups.values()):
        solved = [np.sort(run["lengths"]).searchsorted(moves, "right") for run in runs]
        shares = np.divide(solved, [[run["attempts"] or np.nan] for run in runs])
        draw_seeds(figure.axes[0], moves, shares, number)
    show_percent(figure.axes[0])
    return figure
