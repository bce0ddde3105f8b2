"""`slide-puzzle plot`: several runs' learning curves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, UseAppendAction, arg

from slide_agents._utils.outputs import check_outputs
from slide_env._utils.escaping import for_terminal


@dataclass(frozen=True)
class Options:
    """Draw runs' learning curves in one picture.

    Runs that differ only in their seed share a line, in a band from the lowest to the highest.
    """

    runs: Annotated[Positional[tuple[str, ...]], arg(metavar="RUN [RUN ...]")]
    """Run folders."""
    out: Path
    """The file to write or replace: .png, .svg or .pdf."""
    column: Annotated[UseAppendAction[tuple[str, ...]], arg(metavar="NAME")] = ()
    """A column of progress.csv to draw, once for each. The default is the test/ columns."""


def run(options: Options) -> int:
    from slide_agents.evaluation import plot_curves

    if not options.runs:
        raise ValueError("name a run folder, or several")
    check_outputs({"--out": options.out}, options.runs)
    plot_curves(options.runs, options.out, columns=options.column)
    print(f"Wrote {for_terminal(options.out)}")
    return 0
