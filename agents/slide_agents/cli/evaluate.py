"""`slide-puzzle evaluate`: agents' scores against the optimum."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import FlagCreatePairsOff, Positional, UseAppendAction, arg

from slide_agents._utils.messages import notice
from slide_agents.cli.agents import NETWORK, network_files
from slide_agents.cli.pipes import outliving_the_reader
from slide_agents.files.outputs import check_outputs
from slide_env._utils.escaping import for_terminal
from slide_env.rules import parse_range, parse_shape


@dataclass(frozen=True)
class Options:
    """Score an agent against the optimum, or compare several on the same boards.

    Runs that differ only in their seed also get their mean and its 95% interval.
    """

    agent: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT [AGENT ...]")]
    """A run, a folder of runs, a shipped agent such as 4x4, or random, manhattan or optimal."""
    boards: str | None = None
    """A file of boards, or `all` for a size of up to 10 cells. The default is the standard set."""
    distance: Annotated[str | None, arg(metavar="N|LOW-HIGH")] = None
    """Play boards at these true distances: a set spread evenly over them, or those of --boards."""
    image: Path | None = None
    """A picture or a folder of pictures, for an agent that sees pixels. The default is its own."""
    goal: str | None = None
    """blank-last, blank-first, spiral or a board. The default is the file's or the agent's."""
    network: Annotated[UseAppendAction[tuple[str, ...]], NETWORK] = ()
    beam_width: int = 1
    """How widely a trained agent searches. 1 is greedy play."""
    temperature: float = 0.0
    """Above 0, a trained agent draws its moves: 1 by its own probabilities. 0 is greedy play."""
    samples: int = 1
    """The games on each board, at a temperature. The table then has pass@k."""
    size: str | None = None
    """The size for a baseline, such as 4 or 3x4. The default is the agents' or the file's, or 3."""
    device: str = "cpu"
    """Where the network runs: cpu, cuda or auto."""
    seed: int = 0
    """The seed of sampled play and the random baseline, and for dealing pictures to boards."""
    json: FlagCreatePairsOff[bool] = False
    """Print one JSON object in place of the table."""
    brief: FlagCreatePairsOff[bool] = False
    """Leave the rows by true distance out of the table."""
    csv: Path | None = None
    """Write a line for each board to this file."""
    table: Path | None = None
    """Write a row for each group, with means and intervals over seeds: .tex, .md or .csv."""
    plot: Path | None = None
    """Draw the scores against true distance in this file: .png, .svg or .pdf."""


@outliving_the_reader("stdout")
def run(options: Options) -> int:
    from slide_agents.evaluation import compare, evaluate, table_files
    from slide_agents.runs import figures, groups

    if not options.agent:
        raise ValueError("name an agent: a run folder, a shipped agent or a baseline")
    agents = [run for name in options.agent for run in groups.runs_in(name)]
    inputs = [*agents, *network_files(*options.network), options.boards, options.image]
    check_outputs({"--csv": options.csv, "--plot": options.plot, "--table": options.table}, inputs)
    if options.plot is not None:
        figures.file_format(options.plot)
    if options.table is not None:
        table_files.table_format(options.table)
    shared = ("boards", "beam_width", "goal", "device", "seed", "network", "image")
    given = {name: getattr(options, name) for name in (*shared, "temperature", "samples")}
    given["size"] = None if options.size is None else parse_shape(options.size)
    given["distance"] = parse_range("--distance", options.distance)
    compares = agents != [options.agent[0]] or options.table is not None
    try:
        result = compare(options.agent, **given) if compares else evaluate(agents[0], **given)
    except BaseException as error:
        partial = getattr(error, "report", None)
        if partial and any(report.rows for report in (partial.reports if compares else [partial])):
            _show(partial, options, compares)
        raise
    _show(result, options, compares)
    return 0


def _show(result: Any, options: Options, compares: bool) -> None:
    with ExitStack() as outputs:  # each is written, even if another fails
        if options.plot is not None:
            outputs.callback(result.plot, options.plot)
        if options.csv is not None:
            outputs.callback(result.write_csv, options.csv)
        if options.table is not None:
            outputs.callback(result.write_table, options.table)
        if options.json:
            print(json.dumps(result.summary()))
            for note in result.notes:
                notice(for_terminal(note))
        else:
            print(result.table() if compares else result.table(not options.brief))
