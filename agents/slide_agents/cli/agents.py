"""The options about an agent, which several commands share."""

from typing import TYPE_CHECKING, Annotated

from tyro.conf import arg

from slide_agents.files.storage import locate
from slide_env._utils.checks import whole_number

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent

NETWORK = arg(
    metavar="MODULE:NAME",
    help="The network of an agent that was trained with your own.",
    help_behavior_hint="",
)
Network = Annotated[str | None, NETWORK]


def network_files(*networks: str | None) -> list[str]:
    """The local file that each `module:name` would import, so that no output replaces it."""
    return [f"{name.partition(':')[0].replace('.', '/')}.py" for name in networks if name]


def load_agent(name: str | None, beam_width: int, network: str | None) -> "Agent | None":
    """The agent that `--agent` names, or None if there is no such flag."""
    whole_number("--beam-width", beam_width, 1)
    if name is None:
        if beam_width != 1:
            raise ValueError("--beam-width is how widely an agent searches: give --agent too")
        if network is not None:
            raise ValueError("--network is an agent's own network: give --agent too")
        return None
    locate(name)  # a mistyped name should not wait for torch
    from slide_agents.agent.agent import load

    return load(name, network=network)
