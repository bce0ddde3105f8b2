"""`slide-puzzle plot`: several runs' learning curves."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from slide_agents.files.outputs import check_outputs
from slide_env._utils.escaping import for_terminal


@dataclass(frozen=True)
class Options:
    """Draw runs' learning curves in one picture.

    Runs that differ only in their seed share a line, in a band from the lowest to the highest.
    """

    runs: Annotated[Positional[tuple[str, ...]], arg(metavar="RUN [RUN ...]")]
    """Runs, or folders of runs."""
    out: Path | None = None
    """The file to write or replace: .png, .svg or .pdf."""
    column: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="NAME")] = ()
    """A column of progress.csv to draw, once for each. The default is the test/ columns."""
    threshold: float | None = None
    """Print each group's steps to this test solve rate, such as 0.8."""


def run(options: Options) -> int:
    from slide_agents.evaluation import thresholds
    from slide_agents.runs import curves
    from slide_agents.runs.groups import named_groups

    if not options.runs:
        raise ValueError("name a run folder, or several")
    if options.out is None and options.threshold is None:
        raise ValueError("give --out for a picture, --threshold for a table, or both")
    groups, threshold = named_groups(options.runs), options.threshold
    check_outputs({"--out": options.out}, chain(*groups.values()))
    if options.out is None and (unused := set(options.column) - set(curves.SOLVE_RATES)):
        raise ValueError(f"--column {min(unused)} needs --out, because it is no solve rate")
    for column in curves.SOLVE_RATES:
        if threshold is not None and column in ("test/solve_rate", *options.column):
            print(thresholds.threshold_table(groups, threshold, column), end="\n\n")
    if options.out is not None:
        curves.plot_curves(groups, options.out, columns=options.column, threshold=threshold)
        print(f"Wrote {for_terminal(options.out)}")
    return 0
