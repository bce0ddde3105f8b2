"""The tuned settings for each size, as changes to `TrainConfig`'s defaults, which suit 3x3."""

from collections.abc import Collection, Mapping
from typing import Any

from slide_agents.hooks import is_hook
from slide_agents.messages import spell_setting
from slide_env.rewards import make_rewards
from slide_env.rules import as_shape

_Changes = dict[str, Any]
_CAUTIOUS: _Changes = {"gae_lambda": 0.6, "barrier_coef": 0.04, "weight_decay": 0.01}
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

# Each entry serves the boards of up to that many cells.
_BY_CELLS: dict[str, dict[int, _Changes]] = {
    "standard": {
        6: _TINY,
        10: {},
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


def recipe_for(settings: Mapping[str, Any], given: Collection[str]) -> _Changes:
    """What suits `settings`, in which `given` are the user's and the rest are the defaults."""
    rows, cols = shape = as_shape(settings["size"])
    cells, pixels = rows * cols, settings["observation"] == "pixels"
    if pixels and settings["recipe"] != "standard":
        raise ValueError(f"{spell_setting('recipe', settings['recipe'])} has no form for pixels")
    table = _FOR_PIXELS if pixels else _BY_CELLS[settings["recipe"]]
    changes = table[min(most for most in table if most >= cells)].copy()
    changes["curriculum_depth"] = cells * (rows + cols)
    if rows != cols or pixels or is_hook(settings["network"]):
        changes["fold"] = False
    if is_hook(settings["curriculum"]):
        changes["scramble_depth"] = 1
    if not is_hook(settings["reward"]) and not make_rewards(settings["reward"], shape, 0).each_step:
        # Only the discount makes a short solution worth more than a long one.
        changes |= {"gamma": 1 - 0.3 / cells, "reward_scale": 3.0}
    if "ent_coef" in given:
        # Each bonus is tuned to do the whole job, and too much of them stops all learning.
        changes["barrier_coef"] = 0.0
    if settings["from_"] is not None:
        for rate in ("learning_rate", "muon_rate"):
            changes[rate] = changes.get(rate, settings[rate]) / 10
    return changes
