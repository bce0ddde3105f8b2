"""What has moved, under the names that pickles from earlier releases know it by."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "blueprint.Blueprint": "spec:AgentSpec",
    "config.spec.AgentSpec": "spec:AgentSpec",
    "config.train_config.TrainConfig": "training.config:TrainConfig",
    "actor_critic.ActorCritic": "networks.actor_critic:ActorCritic",
    "networks._residual.Block": "networks.residual:Block",
    "networks._table.Table": "networks.table:Table",
    "greedy.Attempts": "search.greedy:Attempts",
    "network.Block": "networks.residual:Block",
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
    for old in ("config", *(name.rpartition(".")[0] for name in _MOVED)):
        name = f"slide_agents.{old}"
        sys.modules[name] = _OldModule(name)
