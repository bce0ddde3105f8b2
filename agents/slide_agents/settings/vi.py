"""Value iteration's own options, and its tuned recipes."""

# ruff: noqa: C408
from dataclasses import dataclass
from typing import Annotated, Any

from slide_agents._utils.option_types import real
from slide_agents.settings.algorithm import Algorithm, Requirements


@dataclass(frozen=True, kw_only=True)
class VIOptions:
    """For value iteration only."""

    td_lambda: Annotated[float, real(0, 1)] = 0.6
    """The share of the next board's error that is added to a board's target."""
    temperature: Annotated[float, real(1e-3, 100)] = 0.5
    """The temperature of the softmax that chooses the moves in training."""


_REQUIRES: Requirements = {
    "recipe": (("standard",), "it has only one recipe"),
    "gamma": ((1,), "it counts moves"),
    "reward": (("manhattan", "misplaced", "step"), "it counts moves"),
    "observation": (("tiles", "onehot"), "it needs the successors of each board"),
    "masks": ((True,), "it looks only at valid moves"),
    "mask_undo": ((True,), "its walks never undo a move"),
    "invalid_penalty": ((0,), "it looks only at valid moves"),
}

_NO_STAGES = "its kernels mix easy starts with hard ones from the first step"
_LOCAL_REQUIRES: Requirements = {
    "curriculum": ((True, False), _NO_STAGES),
    **dict.fromkeys(["curriculum_depth", "curriculum_threshold"], ((), _NO_STAGES)),
    "device": (("auto", "cpu"), "value iteration trains it in kernels for the CPU"),
    **dict.fromkeys(["fold", "mirror"], ((False,), "half of its units see the mirror image")),
    **dict.fromkeys(["muon_rate", "weight_decay"], ((0,), "its value has no hidden layers")),
    "reward": (("manhattan",), "it counts the moves beyond the Manhattan distance"),
    "max_distance": ((), "its kernels look at every successor"),
    "reward_scale": ((0.1,), "its value has a fixed scale"),
}

_MIX: dict[str, Any] = dict(curriculum_depth=None, easy_share=0.75, patience=64, restart_share=0.0)
_LOCAL = _MIX | dict(curriculum_threshold=None)
_LOCAL |= dict(steps=30_000_000, n_envs=256, n_steps=32, batch_size=1024, td_lambda=0.95)
_LOCAL |= dict(temperature=0.3, learning_rate=0.012, muon_rate=0.0, weight_decay=0.0)
_LOCAL |= dict(max_grad_norm=100.0, device="cpu")
_USUAL = dict(n_envs=512, n_steps=16, restart_share=0.0, batch_size=1024)
_USUAL |= dict(muon_rate=0.007, weight_decay=0.01)
_WIDE = _USUAL | dict(n_envs=1024, batch_size=2048, width=96, hidden=96, blocks=3)


def _recipes(settings: dict[str, Any]) -> dict[int, dict[str, Any]]:
    if settings["sizes"]:
        return {225: _USUAL | _MIX | dict(steps=20_000_000)}
    return {
        6: _USUAL | dict(steps=300_000, threads=1, n_envs=64, batch_size=256, blocks=1),
        10: _USUAL | dict(steps=5_000_000, threads=1),
        16: _USUAL | dict(steps=20_000_000, threads=1),
        225: _WIDE | dict(steps=80_000_000),
    }


VI = Algorithm("vi", VIOptions, _recipes, _REQUIRES)
_UNUSED = dict.fromkeys(["hidden", "blocks"], "only PPO's policy has blocks")
LOCAL_VI = Algorithm("vi", VIOptions, lambda _: {225: _LOCAL}, _LOCAL_REQUIRES, _UNUSED, "local")
