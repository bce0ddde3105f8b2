"""What pickles and `model.zip` files from earlier releases need.

The package imports this module, so it imports torch and our other modules only when it is used.
"""

import contextlib
import functools
import pkgutil
import sys
from pathlib import Path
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


def register() -> None:
    """Make the modules that have moved importable under their old names."""
    for old in ("config", *(name.rpartition(".")[0] for name in _MOVED)):
        module = sys.modules[f"slide_agents.{old}"] = ModuleType(f"slide_agents.{old}")
        vars(module)["__getattr__"] = functools.partial(find, module.__name__)


def find(module: str, name: str) -> Any:
    """A module's `__getattr__`, for the names that it once had."""
    old = f"{module.removeprefix('slide_agents.')}.{name}"
    if old == "policy.Answers":
        return _old_extractor()
    if old == "networks.cnn._rename_old_keys":
        return rename_old_weights
    if old not in _MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"slide_agents.{_MOVED[old]}")


def rename_old_weights(module: Any, weights: dict[str, Any], prefix: str, *unused: Any) -> None:
    """A hook for `load_state_dict`. Formats 1 and 2 store the CNN's encoder as `eyes`."""
    for key in [key for key in weights if key.startswith(f"{prefix}eyes.")]:
        weights[key.replace(f"{prefix}eyes.", f"{prefix}encoder.", 1)] = weights.pop(key)


def ppo_settings(folder: Path | None) -> dict[str, Any]:
    """Before format 3, only a run's folder held them. Without it, the shipped 3x3's stand in."""
    from slide_agents import storage

    usual = storage.read_metadata(storage.SHIPPED_FOLDER / "3x3" / storage.WEIGHTS)["spec"]["ppo"]
    own = {}
    with contextlib.suppress(OSError, ValueError):
        own = storage.read_settings(folder) if folder else {}
    return {name: own.get(name, usual[name]) for name in usual}


def restore_agent(agent: Any, state: dict[str, Any]) -> None:
    """Up to format 4, a pickled `Agent` held live objects. Before 3, its model held the network."""
    from slide_agents import migrations
    from slide_agents.networks.actor_critic import ActorCritic

    model: Any = state.get("model", state.get("_model"))
    old = state.get("_actor_critic") or model.policy.features_extractor
    # The spec is upgraded in place, since it holds its pictures and their files may be gone.
    spec = state.get("_blueprint") or state["_spec"]
    vars(spec).update(migrations.spec(vars(spec)))
    vars(spec).setdefault("ppo", ppo_settings(None))
    actor_critic = ActorCritic(spec, old.factory).with_weights(old.network.state_dict())
    steps = state["_trained_steps"] if model is None else model.num_timesteps
    device = next(old.parameters()).device
    type(agent).__init__(agent, actor_critic.to(device), steps, state.get("_source"))
    if state.get("_model") is not None:  # it has its optimizer's state, and the user's settings
        agent.model = model


@functools.cache
def _old_extractor() -> type:
    from slide_agents.policy import ActorCriticExtractor

    class Answers(ActorCriticExtractor):
        __module__, __qualname__ = "slide_agents.policy", "Answers"
        has_view = False  # format 4 added it

        def __setstate__(self, state: dict[str, Any]) -> None:
            super().__setstate__(state)  # type: ignore[no-untyped-call]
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
