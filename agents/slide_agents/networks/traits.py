"""What the rest of the package needs to know of each network. Reading it loads no torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

from slide_agents import networks
from slide_agents.networks.features import row_count
from slide_env.goals import Goal


class Traits(NamedTuple):
    load: Callable[[], Any]
    """It imports the network's class."""
    reads: str = "tiles"
    rows: Callable[[Goal], int] = lambda goal: len(goal.tiles) ** 2
    """About how many rows its first layer has, unless it reads pixels."""
    fits_any_size: bool = False
    folds: bool = True
    """Whether the recipes show it a board and its mirror image as one input."""
    bf16_on_cpu: bool = False
    """Whether it gains enough from bf16 on a CPU to be tuned for it."""
    has_kernels: bool = False
    """Whether kernels give its estimates and run its beam search, after value iteration."""
    smallest_frame: int = 0
    windows: int = 0
    """How many layers of `width` it holds for each cell, which memory is planned by."""


NETWORKS = {
    "relational": Traits(lambda: networks.relational.Network, rows=row_count),
    "mlp": Traits(lambda: networks.mlp.Network),
    "cnn": Traits(lambda: networks.cnn.Network, "pixels", smallest_frame=36),
    "patches": Traits(lambda: networks.patches.Network, "pixels"),
    "local": Traits(
        lambda: networks.local.Network,
        rows=lambda _: 2600,
        fits_any_size=True,
        folds=False,
        has_kernels=True,
        windows=2,
    ),
    "view": Traits(
        lambda: networks.view.Network,
        "view",
        lambda _: 40_000,
        fits_any_size=True,
        bf16_on_cpu=True,
    ),
}
_USERS_OWN = Traits(lambda: None, fits_any_size=True, folds=False)  # `for_size` tries its weights


def traits_of(network: object) -> Traits:
    return NETWORKS.get(network, _USERS_OWN) if isinstance(network, str) else _USERS_OWN
