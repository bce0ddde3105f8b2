"""The tuned settings for each size, as changes to `TrainConfig`'s defaults, which suit 3x3."""

from collections.abc import Collection, Mapping
from typing import Any

from slide_agents.hooks import is_hook
from slide_agents.messages import spell_setting
from slide_env.env.rewards import make_rewards
from slide_env.goals import as_goal
from slide_env.rules import as_shape

_Changes = dict[str, Any]

# PPO on the relational network. Each entry serves the boards of up to that many cells.
_DEEP: _Changes = {
    **{"n_steps": 32, "restart_share": 0.0, "batch_size": 4096, "threads": None},
    **{"width": 96, "hidden": 96, "muon_rate": 0.012, "weight_decay": 0.05},
    **{"gae_lambda": 0.7, "vf_coef": 1.0},
}
_RELATIONAL: dict[int, _Changes] = {
    10: {},
    16: _DEEP | {"steps": 30_000_000, "curriculum_depth": 64},
    225: _DEEP | {"steps": 100_000_000},
}

# PPO on any other network.
_PLAIN: _Changes = {
    **{"network": "mlp", "steps": 10_000_000, "n_steps": 16, "restart_share": 0.0},
    **{"learning_rate": 0.015, "muon_rate": 0.02},
    **{"gae_lambda": 0.8, "barrier_coef": 0.08, "vf_coef": 0.5},
}
_CAUTIOUS: _Changes = _PLAIN | {"gae_lambda": 0.6, "barrier_coef": 0.04, "weight_decay": 0.01}
_TINY: _Changes = {
    **_CAUTIOUS,
    **{"n_envs": 64, "batch_size": 256, "learning_rate": 4e-3, "blocks": 1, "steps": 300_000},
    **{"ent_coef": 0.08, "barrier_coef": 0.0, "ent_decay": 0.3},
}
_WIDE: _Changes = {
    **_CAUTIOUS,
    **{"batch_size": 4096, "learning_rate": 0.01, "weight_decay": 0.05, "threads": None},
    **{"width": 160, "hidden": 160, "blocks": 3},
}
_LARGE: _Changes = {
    **_CAUTIOUS,
    **{"n_envs": 32_768, "batch_size": 32_768, "learning_rate": 2e-3, "muon_rate": 0.01},
    **{"width": 1024, "hidden": 1024, "blocks": 4, "threads": None},
}
_PIXELS: _Changes = {
    **_TINY,
    **{"network": "cnn", "width": 128, "hidden": 128, "threads": None},
    **{"learning_rate": 5e-4, "muon_rate": 0.005},
}
_BY_CELLS: dict[str, dict[int, _Changes]] = {
    "standard": {
        6: _TINY,
        10: _PLAIN,
        16: _WIDE | {"steps": 30_000_000},
        225: _WIDE | {"steps": 100_000_000},
    },
    "large": {
        10: _LARGE | {"width": 256, "hidden": 256, "steps": 200_000_000},
        16: _LARGE | {"steps": 2_000_000_000},
        225: _LARGE | {"steps": 2_500_000_000},
    },
}
_FOR_PIXELS: dict[int, _Changes] = {
    4: _PIXELS | {"steps": 20_000},
    6: _PIXELS | {"steps": 200_000},
    225: _PIXELS | {"steps": 2_000_000},
}
RECIPES = tuple(_BY_CELLS)

# Value iteration, on any network.
_VI: _Changes = {
    **{"n_envs": 512, "n_steps": 16, "restart_share": 0.0, "batch_size": 1024},
    **{"muon_rate": 0.007, "weight_decay": 0.01, "td_lambda": 0.6, "temperature": 0.5},
}
_WIDE_VI: _Changes = {
    **_VI,
    **{"n_envs": 1024, "batch_size": 2048, "width": 96, "hidden": 96, "blocks": 3, "threads": None},
}
_FOR_VI: dict[int, _Changes] = {
    6: _VI | {"n_envs": 64, "batch_size": 256, "blocks": 1, "steps": 300_000},
    10: _VI | {"steps": 5_000_000},
    16: _VI | {"steps": 20_000_000},
    225: _WIDE_VI | {"steps": 80_000_000},
}


def recipe_for(settings: Mapping[str, Any], given: Collection[str]) -> _Changes:
    """What suits `settings`, in which `given` are the user's and the rest are the defaults."""
    rows, cols = shape = as_shape(settings["size"])
    cells, pixels = rows * cols, settings["observation"] == "pixels"
    table = _table_for(settings, cells)
    changes = table[min(most for most in table if most >= cells)].copy()
    is_small = table is _RELATIONAL and cells <= 10
    changes.setdefault("curriculum_depth", cells * (2 if is_small else rows + cols))
    starts = settings["curriculum"], settings["scramble_depth"], settings["start_boards"] is None
    if starts != (True, "uniform", True):
        changes["restart_share"] = 0.0  # it suits uniform boards, once the near ones are learned
    goal = as_goal(settings["goal"], shape)
    if not goal.standard.mirror or pixels or is_hook(settings["network"]):
        changes["fold"] = False
    if is_hook(settings["curriculum"]):
        changes["scramble_depth"] = 1
    if not is_hook(settings["reward"]) and not make_rewards(settings["reward"], goal, 0).each_step:
        # Only the discount makes a short solution worth more than a long one.
        changes |= {"gamma": 1 - 0.3 / cells, "reward_scale": 3.0}
    if "ent_coef" in given:
        # Each bonus is tuned to do the whole job, and too much of them stops all learning.
        changes["barrier_coef"] = 0.0
    if settings["from_"] is not None:
        for rate in ("learning_rate", "muon_rate"):
            changes[rate] = changes.get(rate, settings[rate]) / 10
    return changes


def _table_for(settings: Mapping[str, Any], cells: int) -> dict[int, _Changes]:
    recipe, is_vi = settings["recipe"], settings["algo"] == "vi"
    if is_vi or settings["observation"] == "pixels":
        if recipe != "standard":
            what = "value iteration" if is_vi else "pixels"
            raise ValueError(f"{spell_setting('recipe', recipe)} has no form for {what}")
        return _FOR_VI if is_vi else _FOR_PIXELS
    # The plain network is already optimal on the tiny sizes.
    is_relational = settings["network"] == "relational" and recipe == "standard" and cells > 6
    return _RELATIONAL if is_relational else _BY_CELLS[recipe]
