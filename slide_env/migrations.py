"""What the pickles and env specs of earlier releases need.

Those pickles hold an env's inner objects, under modules that have moved. Each such object loads as
a stand-in that only keeps its attributes, and the env is then rebuilt from those.
"""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

import slide_env.env

_RENAMED = {"config": "_config", "spec": "_spec", "autoreset_mode": "_autoreset_mode"}
_DROPPED = {"render_mode", "num_envs", "_renderer", "_batch", "_tables", "_observe", "_tiles"}
_DROPPED |= {"_each_step", "_on_solving", "_invalid_penalty"}


class StandIn:
    """Any inner object. `values` are the arguments that the pickle made it with."""

    values: tuple[Any, ...]
    one = None  # the single env kept this method of its observer

    def __new__(cls, *values: Any) -> "StandIn":
        self = super().__new__(cls)
        self.values = values
        return self


class OldConfig:
    """It turns into an `EnvConfig` as it loads, because wrappers and agents hold one too."""

    def __setstate__(self, old: dict[str, Any]) -> None:
        from slide_env.env.config import ARGUMENTS, EnvConfig

        starts, pictures = old["starts"], old["_pictures"]
        state = {"size": old["shape"], "image": pictures, "pictures": pictures}
        if old["observation"] == "pixels":
            state["image_size"] = old["observer"].pictures.frame_shape[:2]
        state |= {name: old[name] for name in ARGUMENTS if name in old}
        state["invalid_penalty"] = old["rewards"].values[2]
        state["scramble_depth"] = (starts.low, starts.high) if starts.high else "uniform"
        state["start_boards"] = starts.pool if old["has_start_boards"] else None
        self.__class__ = EnvConfig  # type: ignore[assignment]
        self.__setstate__(state)


def upgrade_env(state: dict[str, Any]) -> dict[str, Any]:
    """The pickled attributes of a single, vector or SB3 env, in today's form."""
    if "_config" in state:
        return state
    new = {_RENAMED.get(name, name): state[name] for name in state if name not in _DROPPED}
    batch = state.get("_batch", state.get("batch"))
    return new | {"batch": vars(batch)} if isinstance(batch, StandIn) else new


_STAND_IN = "migrations:StandIn"
_MOVED = {
    "attributes._SharedList": "env.attributes:SharedList",
    "batch.Batch": _STAND_IN,
    "config.EnvConfig": "migrations:OldConfig",
    "notation.listing.Listing": "notation:Listing",
    "observers.OneHotObserver": _STAND_IN,
    "observers.PixelObserver": _STAND_IN,
    "observers.TileObserver": _STAND_IN,
    "rewards.Rewards": _STAND_IN,
    "starts.Starts": _STAND_IN,
    "vector.SlidePuzzleVectorEnv": "env:SlidePuzzleVectorEnv",
    "wrappers.goals.GoalConditioned": "wrappers:GoalConditioned",
    "wrappers.goals.Renaming": "wrappers.base:Renaming",
    "wrappers.masks.MaskInObservation": "wrappers:MaskInObservation",
    "wrappers.oracle.Oracle": "wrappers:Oracle",
}


def register() -> None:
    """Answer for the old module paths, and for the old attributes of envs."""
    slide_env.env.UPGRADES.append(upgrade_env)
    vars(slide_env.env)["_shared_tables"] = StandIn
    for old in {name.rpartition(".")[0] for name in _MOVED}:
        module = sys.modules[f"slide_env.{old}"] = ModuleType(f"slide_env.{old}")
        vars(module)["__getattr__"] = partial(_find, old)


def _find(module: str, name: str) -> Any:
    if f"{module}.{name}" not in _MOVED:
        raise AttributeError(f"module 'slide_env.{module}' has no attribute {name!r}")
    return pkgutil.resolve_name("slide_env." + _MOVED[f"{module}.{name}"])
