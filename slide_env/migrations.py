"""What the pickles and env specs of earlier releases need.

Those pickles hold an env's inner objects, under modules that have moved. Each such object loads as
a stand-in that only keeps its attributes, and the env is then rebuilt from those.
"""

import pkgutil
import sys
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


_OLD_MODULES = {
    "attributes": {"_SharedList": "slide_env.env.attributes:SharedList"},
    "config": {"EnvConfig": f"{__name__}:OldConfig"},
    "vector": {"SlidePuzzleVectorEnv": "slide_env.env:SlidePuzzleVectorEnv"},
    "batch": {"Batch": f"{__name__}:StandIn"},
    "rewards": {"Rewards": f"{__name__}:StandIn"},
    "starts": {"Starts": f"{__name__}:StandIn"},
    "observers": {f"{kind}Observer": f"{__name__}:StandIn" for kind in ("Tile", "OneHot", "Pixel")},
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        place = _OLD_MODULES[self.__name__.removeprefix("slide_env.")].get(name)
        if place is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(place)


def register() -> None:
    """Answer for the old module paths."""
    vars(slide_env.env)["_shared_tables"] = StandIn
    for name in _OLD_MODULES:
        sys.modules[f"slide_env.{name}"] = _OldModule(f"slide_env.{name}")
