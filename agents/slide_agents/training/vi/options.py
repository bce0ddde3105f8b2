"""Value iteration's own options, and its tuned recipes."""

# ruff: noqa: C408
from dataclasses import dataclass
from typing import Annotated, Any

from slide_agents._utils.option_types import real


@dataclass(frozen=True, kw_only=True)
class VIOptions:
    """For value iteration only."""

    td_lambda: Annotated[float, real(0, 1)] = 0.6
    """The share of the next board's error that is added to a board's target."""
    temperature: Annotated[float, real(1e-3, 100)] = 0.5
    """The temperature of the softmax that chooses the moves in training."""


# The values that other options must have, and why.
REQUIRES: dict[str, tuple[tuple[Any, ...], str]] = {
    "recipe": (("standard",), "it has only one recipe"),
    "gamma": ((1,), "it counts moves"),
    "reward": (("manhattan", "misplaced", "step"), "it counts moves"),
    "observation": (("tiles", "onehot"), "it needs the successors of each board"),
    "masks": ((True,), "it looks only at valid moves"),
    "mask_undo": ((True,), "its walks never undo a move"),
    "invalid_penalty": ((0,), "it looks only at valid moves"),
}

_ANY_SIZE = dict(n_envs=512, n_steps=16, restart_share=0.0, batch_size=1024)
_ANY_SIZE |= dict(muon_rate=0.007, weight_decay=0.01)
_WIDE = _ANY_SIZE | dict(n_envs=1024, batch_size=2048, width=96, hidden=96, blocks=3)


def recipes(settings: dict[str, Any]) -> dict[int, dict[str, Any]]:
    """The changes to the defaults. Each entry serves the boards of up to that many cells."""
    return {
        6: _ANY_SIZE | dict(steps=300_000, threads=1, n_envs=64, batch_size=256, blocks=1),
        10: _ANY_SIZE | dict(steps=5_000_000, threads=1),
        16: _ANY_SIZE | dict(steps=20_000_000, threads=1),
        225: _WIDE | dict(steps=80_000_000),
    }
