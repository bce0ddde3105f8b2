"""`slide-puzzle evaluate`: agents' scores against the optimum."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import FlagCreatePairsOff, Positional, UseAppendAction, arg

from slide_agents.cli.agents import NETWORK
from slide_agents.cli.outputs import check_outputs


@dataclass(frozen=True)
class Options:
    """Score an agent against the optimum, or compare several on the same boards.

    Runs that differ only in their seed also get their mean and standard deviation.
    """

    agent: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT [AGENT ...]")]
    """A run folder; a shipped agent (3x3, 4x4, 5x5, 4x4-vi, 5x5-vi); or a baseline (random,
    manhattan, optimal)."""
    boards: str | None = None
    """A file of boards, or `all` for every board of a size of up to 10 cells. By default the
    size's standard set of 1,000."""
    goal: str | None = None
    """blank-last, blank-first, spiral or a board. By default the file's, or else the agent's."""
    network: Annotated[UseAppendAction[tuple[str, ...]], NETWORK] = ()
    beam_width: int = 1
    """How widely a trained agent searches. 1 is its policy alone."""
    size: str | None = None
    """The size for a baseline, such as 4 or 3x4. By default the agents' or the file's, or 3."""
    device: str = "cpu"
    """Where the network runs: cpu, cuda or auto."""
    seed: int = 0
    """The seed of the random baseline."""
    json: FlagCreatePairsOff[bool] = False
    """Print one JSON object in place of the table."""
    brief: FlagCreatePairsOff[bool] = False
    """Leave the rows for each true distance out of the table."""
    csv: Path | None = None
    """Write a line for each board to this file."""
    plot: Path | None = None
    """Draw the scores against true distance in this file: .png, .svg or .pdf."""


def run(options: Options) -> int:
    from slide_agents.evaluation import Comparison, Report, compare, evaluate
    from slide_agents.evaluation.baselines import BASELINES
    from slide_agents.storage import SHIPPED
    from slide_env.rules import parse_shape

    if not options.agent:
        raise ValueError(f"name an agent: a run folder, {', '.join(SHIPPED + BASELINES)}")
    size = None if options.size is None else parse_shape(options.size)
    if options.plot is not None:
        from slide_agents.evaluation.plots import check_format

        check_format(options.plot)
    check_outputs({"--csv": options.csv, "--plot": options.plot}, [options.boards, *options.agent])

    alone = len(options.agent) == 1
    result: Report | Comparison = (evaluate if alone else compare)(
        options.agent[0] if alone else options.agent,
        options.boards,
        options.beam_width,
        size=size,
        goal=options.goal,
        device=options.device,
        seed=options.seed,
        network=options.network or None,
    )
    if options.json:
        print(json.dumps(result.summary()))
        reports = result.reports if isinstance(result, Comparison) else [result]
        for note in dict.fromkeys(note for report in reports for note in report.notes):
            print(f"note: {note}", file=sys.stderr)
    else:
        print(result.table(not options.brief) if isinstance(result, Report) else result.table())
    if options.csv is not None:
        result.write_csv(options.csv)
    if options.plot is not None:
        result.plot(options.plot)
    return 0
