"""An agent's network as an sb3-contrib policy, and the stock `MaskablePPO` that holds it.

A `model.zip` names `BoardPolicy` and `Answers` by this module, so neither may move.
"""

import math
from dataclasses import asdict
from typing import Any, TypeVar

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage
from torch import Tensor, nn

from slide_agents import migrations
from slide_agents.hooks import UserCode
from slide_agents.networks.actor_critic import ActorCritic
from slide_agents.spec import PPO, AgentSpec
from slide_agents.training.config import TrainConfig

_Model = TypeVar("_Model", bound=MaskablePPO)
# A run's rate decays to zero, where nothing would be learned. This is where it is just before.
_LAST_RATE_SHARE = 1e-3


class Answers(ActorCritic):
    """The network's four logits and value, as five of what SB3 calls features."""

    features_dim = 5

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        blueprint: dict[str, Any],
        network: Any = None,
        value_scale: float = 1.0,
    ) -> None:
        # SB3 is handed its frames, so the picture need not be at hand.
        env_kwargs = {
            key: value for key, value in blueprint["env_kwargs"].items() if key != "image"
        }
        spec = AgentSpec(**migrations.spec(blueprint | {"env_kwargs": env_kwargs}))
        super().__init__(spec, network and UserCode("network", network))
        self.value_scale = value_scale

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        if "spec" not in state:  # a pickle from before format 3, when the network did the folding
            old = self.network
            self.factory, self.value_scale, self.fold = None, 1.0, getattr(old, "fold", False)
            self.sees_pixels = "eyes" in old._modules
            if self.sees_pixels:
                old.encoder = old._modules.pop("eyes")
            for name in () if self.sees_pixels else ("mirror_cells", "mirror_names"):
                self.register_buffer(name, getattr(old, name), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        # SB3 hands over tiles one-hot encoded, and images with their channels first.
        if self.sees_pixels:
            inputs = observations.permute(0, 2, 3, 1).to(torch.uint8)
        else:
            inputs = observations.unflatten(1, (math.isqrt(observations.shape[1]), -1)).argmax(
                dim=2
            )
        logits, values = self.predict(inputs)
        # The network learned scaled rewards, and SB3 gets the env's own. So the value is given in
        # the env's units, with the gradient that it had in the run's: `vf_coef` means the same.
        scale = self.value_scale
        values = values.detach() / scale + (values - values.detach()) * scale
        return torch.cat([logits, values[:, None]], dim=1)


class _Columns(nn.Module):
    def __init__(self, first: int, end: int) -> None:
        super().__init__()
        self.first, self.end = first, end

    def forward(self, features: Tensor) -> Tensor:
        return features[:, self.first : self.end]


class BoardPolicy(MaskableActorCriticPolicy):
    """A policy whose heads only pick from `Answers`."""

    features_extractor: Answers  # type: ignore[assignment]

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_mlp_extractor()
        self.action_net = _Columns(0, 4)
        self.value_net = _Columns(4, 5)  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


def policy_kwargs(actor_critic: ActorCritic) -> dict[str, Any]:
    spec, factory = actor_critic.spec, actor_critic.factory
    return {
        "net_arch": [],
        "normalize_images": False,
        "features_extractor_class": Answers,
        "features_extractor_kwargs": {
            "blueprint": asdict(spec),
            "network": factory and factory.function,
            "value_scale": spec.reward_scale,
        },
    }


def sb3_view(
    kind: type[_Model], actor_critic: ActorCritic, env: VecEnv | None = None, **changes: Any
) -> _Model:
    """An SB3 model that shares this network, with the settings of the run that made it."""
    spec = actor_critic.spec
    recipe = TrainConfig(size=spec.env.shape, observation=spec.env.observation)
    settings = {name: spec.ppo.get(name, getattr(recipe, name)) for name in PPO}
    settings["learning_rate"] *= _LAST_RATE_SHARE
    settings["ent_coef"] *= settings.pop("ent_decay")
    if settings["clip_range_vf"] is not None:
        settings["clip_range_vf"] /= spec.reward_scale
    model = kind(
        BoardPolicy,
        env,  # type: ignore[arg-type]
        gamma=spec.gamma,
        policy_kwargs=policy_kwargs(actor_critic),
        device=actor_critic.mirror_cells.device,
        _init_setup_model=False,
        **settings | changes,
    )
    if env is None:
        space = spec.env.observer.space()
        if spec.sees_pixels and isinstance(space, spaces.Box):
            space = VecTransposeImage.transpose_space(space)
        model.observation_space, model.action_space, model.n_envs = space, spaces.Discrete(4), 1
    model._setup_model()
    answers_of(model).network = actor_critic.network
    model.policy._build(model.lr_schedule)
    return model


def answers_of(model: MaskablePPO) -> Answers:
    if not isinstance(getattr(model, "policy", None), BoardPolicy):
        raise ValueError("an agent's model must be one that train made, as from its model.zip")
    return model.policy.features_extractor  # type: ignore[return-value]
