"""What all plots share. matplotlib loads on first use, without pyplot."""

import io
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents.files.outputs import write_output
from slide_env._utils.checks import one_of
from slide_env._utils.escaping import for_terminal
from slide_env._utils.files import as_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def file_format(path: str | os.PathLike[str]) -> str:
    from matplotlib.backend_bases import FigureCanvasBase

    known = [f".{kind}" for kind in FigureCanvasBase.get_supported_filetypes()]
    return one_of("the plot's file type", as_path(path).suffix.lower(), known)[1:]


def as_text(name: object) -> str:
    """Escape dollar signs, between which matplotlib would read a formula."""
    return for_terminal(name).replace("$", r"\$")


def new_figure(titles: list[str], x_label: str) -> "Figure":
    """A figure with one panel for each title."""
    from matplotlib.figure import Figure

    down = math.ceil(len(titles) / 3)
    across = math.ceil(len(titles) / down)
    figure = Figure(figsize=(max(7.5, 4.5 * across), 3.4 * down + 1), layout="constrained")
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(down, across, place, xlabel=x_label)
        axes.set_title(as_text(title), loc="left", fontsize=11)
        axes.grid(alpha=0.25)
    return figure


def style(number: int) -> dict[str, Any]:
    """How the line of the group with this number looks."""
    return {"color": f"C{number}", "marker": "osD^vPX"[number % 7], "markersize": 4.5}


def draw_seeds(axes: "Axes", x: Any, seeds: Any, number: int) -> None:
    """Draw the mean of the seeds' values, in a band from the lowest to the highest."""
    seeds = np.array(seeds, float)
    axes.plot(x, seeds.mean(axis=0), markevery=1 + len(x) // 50, **style(number))
    axes.fill_between(x, seeds.min(axis=0), seeds.max(axis=0), color=f"C{number}", alpha=0.2, lw=0)


def show_percent(axes: "Axes") -> None:
    axes.set_ylim(-0.03, 1.03)
    axes.yaxis.set_major_formatter("{x:.0%}")


def finish(
    figure: "Figure", title: str, names: list[str], path: str | os.PathLike[str] | None
) -> "Figure":
    """Add the title and a legend of the groups' names, and save the figure if there is a path."""
    from matplotlib.lines import Line2D

    figure.suptitle(as_text(title), fontsize=11, wrap=True)
    lines = [Line2D([], [], **style(number)) for number in range(len(names))]
    across = max(1, int(10 * figure.get_figwidth()) // (max(map(len, names)) + 8))
    labels = list(map(as_text, names))
    figure.legend(lines, labels, loc="outside lower center", ncols=across, frameon=False)
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=file_format(path), dpi=120)
        write_output(path, picture.getvalue())
    return figure
