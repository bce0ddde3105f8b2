"""An agent's network as an sb3-contrib policy, and the stock `MaskablePPO` that holds it.

A `model.zip` names `BoardPolicy` and `ActorCriticExtractor`, so a move needs a migration.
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

from slide_agents._utils.hooks import UserCode
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.agent.spec import AgentSpec
from slide_agents.files import formats
from slide_env.env.arguments import with_image

_Model = TypeVar("_Model", bound=MaskablePPO)
# A run's learning rate decays to zero. The model goes on at this share of the initial rate.
_LAST_RATE_SHARE = 1e-3


class ActorCriticExtractor(ActorCritic):
    """The whole network as SB3's features extractor. The features are four logits and the value."""

    features_dim = 5

    def __init__(
        self, space: Any, blueprint: dict[str, Any], network: Any = None, value_scale: float = 1.0
    ) -> None:
        # SB3 gets its frames from the env, so the picture's file is not needed.
        env_kwargs = with_image(blueprint["env_kwargs"], None)
        fields = formats.spec(blueprint | {"env_kwargs": env_kwargs})
        super().__init__(AgentSpec(**fields), network and UserCode("network", network))
        self.value_scale = value_scale

    def forward(self, observations: Tensor) -> Tensor:
        # SB3 gives tiles one-hot encoded, and images with their channels first.
        if self.sees_pixels:
            inputs = observations.permute(0, 2, 3, 1).to(torch.uint8)
        elif self.sees_view:
            inputs = observations
        else:
            cells = math.isqrt(observations.shape[1])
            inputs = observations.unflatten(1, (cells, cells)).argmax(dim=2)
        logits, values = self.outputs(inputs, averaged=self.mirror)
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
    """A policy whose two heads only pick their columns from the extractor's features."""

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
        "features_extractor_class": ActorCriticExtractor,
        "features_extractor_kwargs": {
            "blueprint": asdict(spec),
            "network": factory and factory.function,
            "value_scale": spec.reward_scale,
        },
    }


def sb3_view(
    kind: type[_Model], actor_critic: ActorCritic, env: VecEnv | None = None, **changes: Any
) -> _Model:
    """An SB3 model that shares this network, with the settings that its run had at the end."""
    spec = actor_critic.spec
    settings = dict(spec.ppo)
    settings["learning_rate"] *= _LAST_RATE_SHARE
    settings["ent_coef"] *= settings.pop("ent_decay")
    if settings["clip_range_vf"] is not None:
        settings["clip_range_vf"] /= spec.reward_scale
    model = kind(
        BoardPolicy,
        env,  # type: ignore[arg-type]
        gamma=spec.gamma,
        policy_kwargs=policy_kwargs(actor_critic),
        device=actor_critic.device,
        _init_setup_model=False,
        **settings | changes,
    )
    if env is None:
        space = spec.env.observer.space()
        if spec.sees_pixels and isinstance(space, spaces.Box):
            space = VecTransposeImage.transpose_space(space)
        model.observation_space, model.action_space, model.n_envs = space, spaces.Discrete(4), 1
    model._setup_model()
    actor_critic_of(model).network = actor_critic.network
    model.policy._build(model.lr_schedule)  # for an optimizer of the shared weights
    return model


def actor_critic_of(model: MaskablePPO) -> ActorCritic:
    extractor = getattr(getattr(model, "policy", None), "features_extractor", None)
    if not isinstance(extractor, ActorCritic):
        raise ValueError("an agent's model must be one that train made, as from its model.zip")
    return extractor
