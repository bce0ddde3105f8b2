"""What has moved, under the names that pickles from earlier releases know it by."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "blueprint.Blueprint": "config.spec:AgentSpec",
    "greedy.Attempts": "search.greedy:Attempts",
    "network.Block": "networks._residual:Block",
    "network.PixelNetwork": "networks.cnn:Network",
    "network.TileNetwork": "networks.mlp:Network",
    "tensor_rules.TensorRules": "envs.torch_rules:TorchRules",
    "vec_env.SlideVecEnv": "envs.sb3:SlideVecEnv",
    "vec_env.make_vec_env": "envs.sb3:make_vec_env",
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        place = _MOVED.get(f"{self.__name__.removeprefix('slide_agents.')}.{name}")
        if place is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"slide_agents.{place}")


def register() -> None:
    for old in _MOVED:
        name = f"slide_agents.{old.partition('.')[0]}"
        sys.modules[name] = _OldModule(name)
