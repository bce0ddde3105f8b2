"""The options of `train` that describe the network."""

from dataclasses import dataclass
from typing import Annotated

from slide_agents._utils.hooks import Hook
from slide_agents._utils.option_types import count, hook_or
from slide_agents.networks.traits import NETWORKS

LAYERS = ("width", "hidden", "blocks")
"""The sizes of our networks. They are None for a user's own network."""


@dataclass(frozen=True, kw_only=True)
class NetworkOptions:
    """The network that the agent learns."""

    network: Annotated[Hook, hook_or(tuple(NETWORKS))] = "relational"
    """One of our networks, or your own class Net(shape)."""
    width: Annotated[int, count(4, 16_384)] = 64
    """The number of features that pass from block to block."""
    hidden: Annotated[int, count(1, 65_536)] = 64
    """The number of hidden units in each residual block."""
    blocks: Annotated[int, count(0, 256)] = 2
    """The number of residual blocks."""
    fold: bool = True
    """Show the network a square board and its mirror image as the same input."""
    mirror: bool = False
    """In place of fold: learn mirror images separately, and average their outputs in play."""
