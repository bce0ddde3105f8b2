"""From the options that a user gave to every setting of a run, checked. It needs no torch."""

import dataclasses
import difflib
import os
import re
from pathlib import Path
from typing import Any, TypeAlias

from slide_agents.blueprint import Blueprint
from slide_agents.training.options import TrainOptions
from slide_agents.training.recipes import recipe
from slide_env._utils.checks import flag, one_of, real_number, refuse, whole_number
from slide_env.config import OBSERVATIONS, UnknownArgumentError
from slide_env.rewards import REWARDS
from slide_env.rules import as_shape, parse_shape
from slide_env.starts import as_depth

Settings: TypeAlias = dict[str, Any]
"""`TrainOptions` by name, as values that JSON can hold."""

DEFAULTS = dataclasses.asdict(TrainOptions())
ENV = (
    *("size", "scramble_depth", "exact_depth", "observation", "image", "image_size"),
    *("reward", "invalid_penalty", "mask_undo", "max_steps"),
)
_NETWORK = ("size", "width", "hidden", "blocks", "observation", "image_size")
_FREE_ON_RESUME = ("device", "threads", "compile", "steps", "minutes")
# A `--from` agent or a stored run may have these off, so on differs from left out.
_ON_OR_OFF = ("masks", "mask_undo", "fold", "mirror", "compile")
_CHOICES = {"observation": OBSERVATIONS, "reward": REWARDS}
_WHOLE = {
    **dict.fromkeys(["steps", "n_envs", "n_steps", "n_epochs", "width", "hidden"], (1, None)),
    **dict.fromkeys(["max_steps", "image_size"], (1, None)),
    **{"seed": (0, None), "blocks": (0, None), "batch_size": (2, None)},
    **{"threads": (1, 1024), "curriculum_depth": (1, 100_000)},
}
_REAL = {
    **dict.fromkeys(["gamma", "gae_lambda", "ent_decay", "curriculum_threshold"], (0.0, 1.0)),
    **dict.fromkeys(["muon_rate", "weight_decay", "ent_coef", "vf_coef"], (0.0,)),
    **dict.fromkeys(["learning_rate", "invalid_penalty", "barrier_coef"], (0.0,)),
    **dict.fromkeys(["minutes", "clip_range", "clip_range_vf", "target_kl"], (1e-6,)),
    **dict.fromkeys(["max_grad_norm", "reward_scale"], (1e-6,)),
}


def checked(options: dict[str, Any]) -> Settings:
    """The options that say something, in plain form. `start_boards` is left as it came."""
    given = {}
    for name, value in options.items():
        if name not in DEFAULTS:
            close = difflib.get_close_matches(name, DEFAULTS, 1)
            hint = f"did you mean {close[0]!r}?" if close else "see slide-puzzle train --help"
            raise UnknownArgumentError(f"train has no option {name!r}: {hint}")
        if value is not None and (plain := _plain(name, value)) is not DEFAULTS[name]:
            given[name] = plain
    for one, other in [
        ("steps", "minutes"),
        ("resume", "overwrite"),
        ("start_boards", "scramble_depth"),
        ("start_boards", "exact_depth"),
    ]:
        if one in given and other in given:
            raise ValueError(f"give {one} or {other}, not both")
    return given


def _plain(name: str, value: Any) -> Any:
    if name == "size":
        return list(parse_shape(value) if isinstance(value, str) else as_shape(value))
    if name == "scramble_depth":
        match = isinstance(value, str) and re.fullmatch(r"(\d{1,9})(?:[-,: ](\d{1,9}))?", value)
        depth = as_depth((int(match[1]), int(match[2] or match[1])) if match else value)
        return list(depth) if isinstance(depth, tuple) else depth
    if name == "image_size" and isinstance(value, tuple | list):
        return [whole_number(name, side, 1) for side in value]
    if name in ("out", "image", "from_"):
        if not isinstance(value, str | os.PathLike):
            raise refuse(name, "a path", value)
        return str(Path(value).expanduser().absolute()) if name == "image" else os.fspath(value)
    if name in _CHOICES:
        return one_of(name, value, _CHOICES[name])
    if name in _WHOLE:
        return whole_number(name, value, *_WHOLE[name])
    if name in _REAL:
        return real_number(name, value, *_REAL[name])
    if name in _ON_OR_OFF or isinstance(DEFAULTS[name], bool):
        return flag(name, value)
    return str(value) if name == "device" else value


def resolve(given: Settings, on_gpu: bool, parent: Blueprint | None = None) -> Settings:
    """`given`, then what the `--from` agent was made with, then the recipe."""
    inherited = {} if parent is None else _inherit(given, parent)
    chosen = inherited | given
    rows, cols = chosen.setdefault("size", [3, 3])
    tuned = recipe((rows, cols), on_gpu, chosen)
    if parent is not None:
        tuned.update({rate: tuned[rate] / 10 for rate in ("learning_rate", "muon_rate")})
    settings = DEFAULTS | tuned | chosen
    if "minutes" in given:
        settings["steps"] = None
    if inherited.get("fold") or (given.get("fold") and "mirror" not in given):
        settings["mirror"] = False  # a folded network already answers both flips alike
    elif given.get("mirror") and "fold" not in given:
        settings["fold"] = False
    settings["mask_undo"] &= settings["masks"]
    if "start_boards" in given:
        settings.update(curriculum=False, scramble_depth=None)
    rollout = settings["n_envs"] * settings["n_steps"]
    if "batch_size" not in given:
        settings["batch_size"] = min(settings["batch_size"], rollout)
    if not 2 <= settings["batch_size"] <= rollout:
        allowed = f"from 2 to n_envs * n_steps, which is {rollout:,}"
        raise refuse("batch_size", allowed, settings["batch_size"])
    if settings["exact_depth"] and settings["scramble_depth"] == "uniform":
        raise ValueError("exact_depth needs a scramble_depth, such as 20 or 1-20")
    blueprint_of(settings)
    return {k: v for k, v in settings.items() if k not in ("out", "resume", "overwrite", "quiet")}


def _inherit(given: Settings, parent: Blueprint) -> Settings:
    inherited = dataclasses.asdict(parent)
    inherited |= inherited.pop("env_kwargs")
    for name in _NETWORK:
        if name in given and given[name] != inherited.get(name):
            raise refuse(name, f"{inherited.get(name)}, as in the --from agent", given[name])
    if parent.fold and given.get("fold") is False:
        raise ValueError("fold must stay on: the --from agent has never seen the other flips")
    if given.get("reward", inherited["reward"]) != inherited["reward"]:
        del inherited["gamma"], inherited["reward_scale"]
    return {k: v for k, v in inherited.items() if k not in ("scramble_depth", "exact_depth")}


def resumed(stored: Settings, given: Settings) -> Settings:
    """A stored run's settings, under the budget and on the machine that `given` asks for."""
    # A script may repeat switches that another option, or a parent, overruled.
    moot = ("masks", "mask_undo", *(["mirror"] if stored.get("fold") else []))
    for name, value in given.items():
        if name in moot and value:
            continue
        if name not in _FREE_ON_RESUME and name in stored and value != stored[name]:
            raise ValueError(
                f"this run has {name}={stored[name]!r}, and resuming cannot make it {value!r}: "
                "start a new run --from this one"
            )
    settings = stored | {name: given[name] for name in _FREE_ON_RESUME if name in given}
    for budget, other in [("steps", "minutes"), ("minutes", "steps")]:
        if budget in given:
            if given[budget] < (stored.get(budget) or 0):
                raise refuse(budget, f"at least this run's {stored[budget]:,}", given[budget])
            settings[other] = None
    return settings


def blueprint_of(settings: Settings) -> Blueprint:
    env_kwargs = {name: settings[name] for name in ENV if settings[name] is not None}
    names = [field.name for field in dataclasses.fields(Blueprint)][1:]
    return Blueprint(env_kwargs, **{name: settings[name] for name in names})
