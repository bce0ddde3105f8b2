"""The `--agent` and `--beam-width` options, which `solve` and `play` share."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slide_agents import Agent


def load_agent(name: str | None, beam_width: int) -> "Agent | None":
    from slide_env._utils.checks import whole_number

    whole_number("--beam-width", beam_width, 1)
    if name is None:
        if beam_width != 1:
            raise ValueError("--beam-width is how widely an agent searches: give --agent too")
        return None
    from slide_agents.storage import locate

    locate(name)  # a mistyped name should not wait for torch
    from slide_agents import load

    return load(name)
