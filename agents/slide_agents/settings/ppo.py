"""PPO's own options, and its tuned recipes."""

# ruff: noqa: C408
import math
from dataclasses import dataclass
from typing import Annotated, Any

from slide_agents._utils.hooks import is_hook
from slide_agents._utils.messages import spell_setting
from slide_agents._utils.option_types import real
from slide_agents.settings.algorithm import Algorithm
from slide_env.rules import as_shape


@dataclass(frozen=True, kw_only=True)
class PPOOptions:
    """For PPO only."""

    gae_lambda: Annotated[float, real(0, 1)] = 0.85
    """The lambda of generalised advantage estimation."""
    clip_range: Annotated[float, real(1e-6)] = 0.2
    """The probability ratio is clipped to 1 plus or minus this."""
    clip_range_vf: Annotated[float | None, real(1e-6)] = None
    """The change in a value is clipped to plus or minus this."""
    target_kl: Annotated[float | None, real(1e-6)] = None
    """Stop learning from a rollout once the KL divergence is 1.5 times this."""
    normalize_advantage: bool = True
    """Standardise the advantages in each minibatch."""
    ent_coef: float = 0.0
    """The initial weight of the entropy bonus. If you set only this, it replaces the barrier."""
    barrier_coef: float = 0.04
    """The initial weight of the log barrier: the sum of log p(move) over the allowed moves."""
    ent_decay: Annotated[float, real(0, 1)] = 0.2
    """The entropy and barrier weights fall linearly to this share of their initial value."""
    vf_coef: float = 2.0
    """The weight of the value loss."""


_MLP = dict(network="mlp", n_steps=16, restart_share=0.0, muon_rate=0.02, vf_coef=0.5)
_CAUTIOUS = _MLP | dict(gae_lambda=0.6, weight_decay=0.01)
_TINY = _CAUTIOUS | dict(n_envs=64, batch_size=256, blocks=1, learning_rate=4e-3)
_TINY |= dict(ent_coef=0.08, barrier_coef=0.0, ent_decay=0.3)
_WIDE = _CAUTIOUS | dict(batch_size=4096, width=160, hidden=160, blocks=3)
_WIDE |= dict(learning_rate=0.01, weight_decay=0.05)
_LARGE = _CAUTIOUS | dict(n_envs=32_768, batch_size=32_768, width=1024, hidden=1024, blocks=4)
_LARGE |= dict(learning_rate=2e-3, muon_rate=0.01)
_CNN = _TINY | dict(network="cnn", width=128, hidden=128, learning_rate=5e-4, muon_rate=0.005)
# With no masks, stepping to and fro is a local optimum, which a strong barrier rules out.
_SPGYM = _CNN | dict(steps=10_000_000, threads=1, gamma=0.99, learning_rate=2e-3)
_SPGYM |= dict(gae_lambda=0.9, ent_coef=0.0, barrier_coef=0.1)
_PLAIN = _MLP | dict(fold=False, barrier_coef=0.0, muon_rate=0.0, weight_decay=0.0)
_PLAIN |= dict(n_envs=512, n_steps=8, batch_size=512, learning_rate=0.005)
_PLAIN |= dict(gae_lambda=0.7, ent_coef=0.3)
_DEEP = dict(n_steps=32, restart_share=0.0, batch_size=4096, width=96, hidden=96)
_DEEP |= dict(muon_rate=0.012, weight_decay=0.05, gae_lambda=0.7, vf_coef=1.0)
_LOCAL = _DEEP | dict(n_envs=512, n_steps=16, batch_size=1024, width=32, learning_rate=0.015)
# On a long episode, solving a board can have an advantage hundreds of times the usual one.
# Normalising would then shrink all the others, and leave the barrier to make the policy random.
_VIEW: dict[str, Any] = dict(normalize_advantage=False, barrier_coef=0.015, vf_coef=0.5)
_VIEW |= dict(max_grad_norm=1000.0)  # the value's sum has most of the norm, and must not set it
# Only starts hold undiscounted values in place. With none near the goal, a long run's diverge.
_VIEW |= dict(easy_share=0.3)
_VIEW |= dict(n_envs=512, n_steps=32, hidden=128, restart_share=0.0, patience=64)
_VIEW |= dict(learning_rate=0.008, muon_rate=0.006, weight_decay=0.03, device="cpu")

# Each entry serves the boards of up to that many cells.
_FOR_MLP: dict[int, dict[str, Any]] = {
    6: _TINY | dict(steps=300_000, threads=1),
    10: _MLP
    | dict(steps=10_000_000, threads=1, learning_rate=0.015, gae_lambda=0.8, barrier_coef=0.08),
    16: _WIDE | dict(steps=30_000_000),
    225: _WIDE | dict(steps=100_000_000),
}
_FOR_RELATIONAL: dict[int, dict[str, Any]] = {
    6: _FOR_MLP[6],  # the plain network already plays these sizes optimally
    8: dict(threads=1, curriculum_depth=16),
    9: dict(threads=1, curriculum_depth=18),
    10: dict(threads=1, curriculum_depth=20),
    16: _DEEP | dict(steps=30_000_000, curriculum_depth=64),
    225: _DEEP | dict(steps=100_000_000),
}
_FOR_LOCAL = {
    10: _LOCAL | dict(steps=2_000_000, threads=1, curriculum_depth=18),
    16: _LOCAL | dict(steps=15_000_000, curriculum_depth=64),
    225: _LOCAL | dict(steps=30_000_000),
}
_STEPS_ON_THE_VIEW = {10: 5_000_000, 100: 30_000_000, 225: 100_000_000}
_FOR_A_BASELINE = {
    6: _PLAIN | dict(steps=300_000, threads=1, n_envs=128),
    10: _PLAIN | dict(steps=3_000_000, threads=1, curriculum_depth=18),
    225: _PLAIN | dict(steps=30_000_000, width=160, hidden=160, learning_rate=0.002),
}
_FOR_A_FAST_GPU = {
    10: _LARGE | dict(steps=200_000_000, width=256, hidden=256),
    16: _LARGE | dict(steps=2_000_000_000),
    225: _LARGE | dict(steps=2_500_000_000),
}
_FOR_PIXELS = {
    4: _CNN | dict(steps=20_000),
    6: _CNN | dict(steps=200_000),
    225: _CNN | dict(steps=2_000_000),
}


def _recipes(settings: dict[str, Any]) -> dict[int, dict[str, Any]]:
    sees_pixels = settings["observation"] == "pixels"
    if settings["recipe"] == "spgym":
        return {225: _SPGYM | dict(network="patches" if sees_pixels else "mlp")}
    if settings["recipe"] != "standard" and settings["observation"] in ("pixels", "view"):
        seen = spell_setting("observation", settings["observation"])
        raise ValueError(f"{spell_setting('recipe', settings['recipe'])} does not apply to {seen}")
    if sees_pixels:
        return _FOR_PIXELS
    if settings["observation"] == "view":
        largest = max(math.prod(as_shape(one)) for one in settings["sizes"] or [settings["size"]])
        steps = next(steps for cells, steps in _STEPS_ON_THE_VIEW.items() if cells >= largest)
        return {225: _VIEW | _stages(settings) | dict(steps=steps)}
    if settings["recipe"] == "plain":
        return _FOR_A_BASELINE
    if settings["recipe"] == "large":
        return _FOR_A_FAST_GPU
    if settings["network"] == "local":
        return _FOR_LOCAL
    return _FOR_RELATIONAL if settings["network"] == "relational" else _FOR_MLP


def _stages(settings: dict[str, Any]) -> dict[str, Any]:
    """On the view, smaller boards take the place of shallow scrambles.

    Some stay in the mix, since values are learned far sooner on short episodes.
    """
    is_ours = settings["curriculum"] is True and settings["start_boards"] is None
    # A user's reward may be written for one size.
    if not is_ours or settings["scramble_depth"] != "uniform" or is_hook(settings["reward"]):
        return {}
    rows, cols = as_shape(settings["size"])
    sides = range(max(rows, cols), 5, -(1 + max(rows, cols) // 12))
    sizes = tuple((min(rows, side), min(cols, side)) for side in sides)
    stages = {"curriculum_depth": None, "grow": settings["from_"] is None}
    return stages | {"sizes": sizes if len(sizes) > 1 else None}


PPO = Algorithm("ppo", PPOOptions, _recipes)
