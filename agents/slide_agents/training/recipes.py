"""The tuned settings for each size and device."""

from typing import Any

from slide_env.rules import Shape

_COMMON: dict[str, Any] = {
    "seed": 0,
    "scramble_depth": "uniform",
    "observation": "tiles",
    "reward": "manhattan",
    "curriculum_threshold": 0.8,
    "n_steps": 16,
    "n_epochs": 1,
    "gamma": 1.0,
    "gae_lambda": 0.6,
    "clip_range": 0.2,
    "ent_coef": 0.0,
    "barrier_coef": 0.04,
    "ent_decay": 0.2,
    "vf_coef": 0.5,
    "max_grad_norm": 0.5,
    "reward_scale": 0.1,
    "weight_decay": 0.01,
    **dict.fromkeys(["masks", "mask_undo", "fold", "compile"], True),
    "mirror": False,
}
_CPU = {"n_envs": 1024, "batch_size": 2048, "learning_rate": 4e-3, "muon_rate": 0.02}
_GPU = {"n_envs": 32_768, "batch_size": 32_768, "learning_rate": 2e-3, "muon_rate": 0.01}
_SMALL = {"barrier_coef": 0.08, "gae_lambda": 0.8, "learning_rate": 0.015, "weight_decay": 0.1}
_LARGE = {"batch_size": 4096, "learning_rate": 0.01, "weight_decay": 0.05}
_TINY = {
    **{**_CPU, "n_envs": 64, "batch_size": 256, "threads": 1},
    **{"ent_coef": 0.08, "barrier_coef": 0.0, "ent_decay": 0.3},
}


def _network(width: int, hidden: int, blocks: int) -> dict[str, int]:
    return {"width": width, "hidden": hidden, "blocks": blocks}


# Each recipe serves the boards of up to that many cells.
_ON_CPU: dict[int, dict[str, Any]] = {
    6: {**_TINY, **_network(64, 64, 1), "steps": 300_000},
    10: {**_CPU, **_SMALL, **_network(64, 64, 2), "threads": 1, "steps": 10_000_000},
    16: {**_CPU, **_LARGE, **_network(160, 160, 3), "steps": 30_000_000},
    225: {**_CPU, **_LARGE, **_network(160, 160, 3), "steps": 100_000_000},
}
_ON_GPU: dict[int, dict[str, Any]] = {
    6: _ON_CPU[6],
    10: {**_GPU, **_network(256, 256, 4), "steps": 200_000_000},
    16: {**_GPU, **_network(1024, 1024, 4), "steps": 2_000_000_000},
    225: {**_GPU, **_network(1024, 1024, 4), "steps": 2_500_000_000},
}
_PIXELS = {
    **{**_TINY, **_network(128, 128, 1), "gae_lambda": 0.6},
    **{"learning_rate": 5e-4, "muon_rate": 0.005, "weight_decay": 0.01},
}


def recipe(shape: Shape, on_gpu: bool, chosen: dict[str, Any]) -> dict[str, Any]:
    """The settings for a board, fitted to what is already `chosen`."""
    cells = shape[0] * shape[1]
    table = _ON_GPU if on_gpu else _ON_CPU
    settings = _COMMON | table[min(most for most in table if most >= cells)]
    settings["curriculum_depth"] = cells * sum(shape)
    if chosen.get("observation") == "pixels":
        steps = 20_000 if cells == 4 else 200_000 if cells <= 6 else 2_000_000
        settings |= {**_PIXELS, "steps": steps, "threads": None}
    if chosen.get("reward") == "sparse":
        # Only the discount makes a short solution worth more than a long one.
        settings |= {"gamma": 1 - 0.3 / cells, "reward_scale": 3.0}
    if "ent_coef" in chosen:
        # Each bonus is tuned to do the whole job, and too much of them stops all learning.
        settings["barrier_coef"] = 0.0
    if shape[0] != shape[1] or chosen.get("observation") == "pixels":
        settings["fold"] = False
    return settings
