"""`slide-puzzle evaluate`: agents' scores against the optimum."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import FlagCreatePairsOff, Positional, UseAppendAction, arg

from slide_agents.cli.agents import NETWORK, network_files
from slide_agents.cli.distance import Distance, parse_distance
from slide_agents.cli.pipes import outliving_the_reader
from slide_agents.messages import notice
from slide_agents.outputs import check_outputs, pictures_in
from slide_env._utils.escaping import for_terminal


@dataclass(frozen=True)
class Options:
    """Score an agent against the optimum, or compare several on the same boards.

    Runs that differ only in their seed also get their mean and its 95% interval.
    """

    agent: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT [AGENT ...]")]
    """A run folder; a shipped agent (3x3, 4x4, 5x5, 4x4-vi, 5x5-vi); or a baseline (random,
    manhattan, optimal)."""
    boards: str | None = None
    """A file of boards, or `all` for every board of a size of up to 10 cells. By default the
    size's standard set of 1,000."""
    distance: Distance = None
    """Play boards at these true distances: a set spread evenly over them, or those of --boards."""
    image: Path | None = None
    """A picture or a folder of them, for an agent that sees pixels. By default its own."""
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
    """The seed of the random baseline, and for dealing the pictures."""
    json: FlagCreatePairsOff[bool] = False
    """Print one JSON object in place of the table."""
    brief: FlagCreatePairsOff[bool] = False
    """Leave the rows for each true distance out of the table."""
    csv: Path | None = None
    """Write a line for each board to this file."""
    plot: Path | None = None
    """Draw the scores against true distance in this file: .png, .svg or .pdf."""


@outliving_the_reader("stdout")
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
    inputs = [*options.agent, *network_files(*options.network), options.boards]
    check_outputs(
        {"--csv": options.csv, "--plot": options.plot}, [*inputs, *pictures_in(options.image)]
    )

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
        distance=parse_distance(options.distance),
        image=options.image,
    )
    with ExitStack() as outputs:  # each is written, whatever becomes of the others
        if options.plot is not None:
            outputs.callback(result.plot, options.plot)
        if options.csv is not None:
            outputs.callback(result.write_csv, options.csv)
        if options.json:
            print(json.dumps(result.summary()))
            for note in result.notes:
                notice(for_terminal(note))
        else:
            print(result.table(not options.brief) if isinstance(result, Report) else result.table())
    return 0
