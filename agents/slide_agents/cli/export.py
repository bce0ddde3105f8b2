"""`slide-puzzle export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import FlagCreatePairsOff, Positional, arg

from slide_agents.cli.agents import Network, network_files
from slide_agents.files.outputs import check_outputs
from slide_env._utils.escaping import for_terminal


@dataclass(frozen=True)
class Options:
    """Write an agent as ONNX: boards and masks in, probabilities and moves to go out."""

    agent: Annotated[Positional[str], arg(metavar="AGENT")]
    """A run folder, or a shipped agent, such as 4x4 or 5x5-vi."""
    file: Annotated[Positional[Path], arg(metavar="FILE.onnx")]
    """Where to write it."""
    size: str | None = None
    """The size that the file plays, such as 6 or 3x5. By default the agent's own."""
    goal: str | None = None
    """blank-last, blank-first, spiral or a board. By default the agent's own."""
    network: Network = None
    overwrite: FlagCreatePairsOff[bool] = False
    """Replace the file if it exists."""


def run(options: Options) -> int:
    path = options.file.expanduser()
    check_outputs({"FILE.onnx": path}, [options.agent, *network_files(options.network)])
    if path.is_file() and not options.overwrite:
        raise ValueError(f"{path} exists: add --overwrite to replace it")
    from slide_agents.agent.export import export_onnx  # it loads torch

    export_onnx(options.agent, path, size=options.size, goal=options.goal, network=options.network)
    print(f"Wrote {for_terminal(path)}")
    return 0
