"""The algorithms, and the options that only one of them can honour."""

from collections.abc import Mapping
from typing import Any

from slide_agents.hooks import is_hook
from slide_agents.messages import spell, spell_setting

_OWN = {
    "ppo": (
        *("gae_lambda", "clip_range", "clip_range_vf", "target_kl", "normalize_advantage"),
        *("ent_coef", "barrier_coef", "ent_decay", "vf_coef"),
    ),
    "vi": ("td_lambda", "temperature"),
}
ALGORITHMS = tuple(_OWN)

# What value iteration cannot do without, and why.
_MOVES = "it counts moves"
_NO_UNDO = "it looks at the valid moves but the undo"
VI_NEEDS: dict[str, tuple[tuple[Any, ...], str]] = {
    "gamma": ((1,), _MOVES),
    "reward": (("manhattan", "misplaced", "step"), _MOVES),
    "observation": (("tiles", "onehot"), "it needs each board's successors"),
    "masks": ((True,), _NO_UNDO),
    "mask_undo": ((True,), _NO_UNDO),
    "invalid_penalty": ((0,), _NO_UNDO),
}


def left_out(algo: str) -> list[str]:
    """The other algorithms' own options."""
    return [name for other, names in _OWN.items() if other != algo for name in names]


def refuse_what_does_not_apply(algo: str, given: Mapping[str, Any]) -> None:
    said, this = {k: v for k, v in given.items() if v is not None}, spell_setting("algo", algo)
    if foreign := [spell(name) for name in left_out(algo) if name in said]:
        verb = "do" if len(foreign) > 1 else "does"
        raise ValueError(f"{', '.join(foreign)} {verb} not apply to {this}")
    for name, (allowed, cause) in VI_NEEDS.items() if algo == "vi" else ():
        if name in said and (value := said[name]) not in allowed:
            is_own = name == "reward" and is_hook(value)
            setting = f"your own {spell(name)}" if is_own else spell_setting(name, value)
            raise ValueError(f"{setting} does not apply to {this}: {cause}")
