"""The classes that earlier releases pickled, under the names that their pickles use.

The package imports this module, so it loads our others only when a pickle asks for them.
`files/formats.py` does the same job for files.
"""

import functools
import pkgutil
import sys
from types import ModuleType
from typing import Any

from slide_agents import agent

# A `model.zip` names its classes too.
_MOVED = {
    "actor_critic.ActorCritic": "agent.actor_critic:ActorCritic",
    "blueprint.Blueprint": "agent.spec:AgentSpec",
    "config.spec.AgentSpec": "agent.spec:AgentSpec",
    "config.train_config.TrainConfig": "settings.config:TrainConfig",
    "greedy.Attempts": "search.greedy:Attempts",
    "hooks.UserCode": "_utils.hooks:UserCode",
    "network.Block": "networks.residual:Block",
    "network.PixelNetwork": "networks.cnn:Network",
    "network.TileNetwork": "networks.mlp:Network",
    "networks._residual.Block": "networks.residual:Block",
    "networks._table.Table": "networks.table:Table",
    "networks.actor_critic.ActorCritic": "agent.actor_critic:ActorCritic",
    "networks.values.PolicyValue": "agent.values:PolicyValue",
    "policy.BoardPolicy": "agent.policy:BoardPolicy",
    "policy._Columns": "agent.policy:_Columns",
    "spec.AgentSpec": "agent.spec:AgentSpec",
    "tensor_rules.TensorRules": "envs.torch_rules:TorchRules",
    "training.config.TrainConfig": "settings.config:TrainConfig",
    "vec_env.SlideVecEnv": "envs.sb3:SlideVecEnv",
    "vec_env.make_vec_env": "envs.sb3:make_vec_env",
}


def register() -> None:
    """Make the modules that have moved importable under their old names."""
    sys.modules["slide_agents.config"] = ModuleType("slide_agents.config")
    vars(agent)["__getattr__"] = functools.partial(_find, "agent")
    for old in {name.rpartition(".")[0] for name in _MOVED}:
        module = sys.modules[f"slide_agents.{old}"] = ModuleType(f"slide_agents.{old}")
        vars(module)["__getattr__"] = functools.partial(_find, old)


def _find(module: str, name: str) -> Any:
    """A module's `__getattr__`, for the names that it once had."""
    if rebuilt := _REBUILT.get(old := f"{module}.{name}"):
        return rebuilt()
    if old not in _MOVED:
        raise AttributeError(f"module 'slide_agents.{module}' has no attribute {name!r}")
    return pkgutil.resolve_name(f"slide_agents.{_MOVED[old]}")


@functools.cache
def _old_agent() -> type:
    from slide_agents.agent.actor_critic import ActorCritic
    from slide_agents.agent.agent import Agent
    from slide_agents.files import formats

    class OldAgent(Agent):
        def __setstate__(self, state: dict[str, Any]) -> None:
            """Up to format 4, a pickle held live objects. Before 3, its model held the network."""
            self.__class__ = Agent  # type: ignore[assignment]
            if "weights" in state:
                return self.__setstate__(state)
            model: Any = state.get("model", state.get("_model"))
            old = state.get("_actor_critic") or model.policy.features_extractor
            # The spec is upgraded in place, since it holds its pictures, whose files may be gone.
            spec = state.get("_blueprint") or state["_spec"]
            vars(spec).update(formats.spec(vars(spec)))
            actor_critic = ActorCritic(spec, old.factory).with_weights(old.network.state_dict())
            steps = state["_trained_steps"] if model is None else model.num_timesteps
            device = next(old.parameters()).device
            Agent.__init__(self, actor_critic.to(device), steps, state.get("_source"))
            if state.get("_model") is not None:  # it has its optimizer's state, and any changes
                self.model = model

    return OldAgent


@functools.cache
def _old_extractor() -> type:
    from slide_agents.agent.policy import ActorCriticExtractor

    class Answers(ActorCriticExtractor):
        __module__, __qualname__ = "slide_agents.policy", "Answers"

        def __setstate__(self, state: dict[str, Any]) -> None:
            super().__setstate__(state)  # type: ignore[no-untyped-call]
            # Format 4 added the turn of the goal, and called it the view.
            self.turns = state.get("turns", state.get("has_view", False))
            for name in [name for name in self._buffers if name.startswith("view_")]:
                self.register_buffer(name.replace("view", "turn"), self._buffers.pop(name), False)
            if "spec" in state:
                return
            old: Any = self.network  # before format 3, it did the folding
            self.factory, self.value_scale, self.fold = None, 1.0, getattr(old, "fold", False)
            self.sees_pixels = "eyes" in old._modules
            if self.sees_pixels:
                old.encoder = old._modules.pop("eyes")
            for name in () if self.sees_pixels else ("mirror_cells", "mirror_names"):
                self.register_buffer(name, getattr(old, name), persistent=False)

    return Answers


_REBUILT = {"agent.Agent": _old_agent}
_REBUILT |= dict.fromkeys(["policy.Answers", "policy.ActorCriticExtractor"], _old_extractor)
