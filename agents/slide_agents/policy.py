"""The network as an sb3-contrib policy, and the stock `MaskablePPO` that holds it."""

from dataclasses import asdict
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecTransposeImage
from torch import Tensor, nn

from slide_agents.blueprint import Blueprint
from slide_agents.network import PixelNetwork, TileNetwork
from slide_env._utils.limits import require_memory


class Answers(BaseFeaturesExtractor):
    """The network's four logits and value, as five of what SB3 calls features."""

    def __init__(self, observation_space: spaces.Space[Any], blueprint: dict[str, Any]) -> None:
        super().__init__(observation_space, features_dim=5)
        plan = Blueprint(**blueprint)
        require_memory("the network's parameters", plan.weight_count, 8)
        self.mirror = plan.mirror
        sizes = (plan.width, plan.hidden, plan.blocks)
        self.network: PixelNetwork | TileNetwork = (
            PixelNetwork(plan.frame, *sizes)
            if plan.sees_pixels
            else TileNetwork(plan.env.shape, *sizes, plan.fold)
        )

    def answer(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The agent's logits and values in play, from the network's own inputs."""
        if self.mirror and isinstance(self.network, TileNetwork):
            return self.network.both_ways(inputs)
        logits, values = self.network(inputs)
        return logits, values

    def forward(self, observations: Tensor) -> Tensor:
        # SB3 hands over tiles one-hot encoded, and images with their channels first.
        if isinstance(self.network, TileNetwork):
            inputs = observations.unflatten(1, (self.network.cells, -1)).argmax(dim=2)
        else:
            inputs = observations.permute(0, 2, 3, 1)
        logits, values = self.answer(inputs)
        return torch.cat([logits, values[:, None]], dim=1)


class _Columns(nn.Module):
    def __init__(self, first: int, end: int) -> None:
        super().__init__()
        self.first, self.end = first, end

    def forward(self, features: Tensor) -> Tensor:
        return features[:, self.first : self.end]


class BoardPolicy(MaskableActorCriticPolicy):
    """A policy whose heads only pick from `Answers`.

    A `model.zip` names this class and `Answers` by their module, so neither may move.
    """

    features_extractor: Answers

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_mlp_extractor()
        self.action_net = _Columns(0, 4)
        self.value_net = _Columns(4, 5)  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


def policy_kwargs(blueprint: Blueprint) -> dict[str, Any]:
    return {
        "net_arch": [],
        "normalize_images": False,
        "features_extractor_class": Answers,
        "features_extractor_kwargs": {"blueprint": asdict(blueprint)},
    }


def stock_model(
    blueprint: Blueprint, weights: dict[str, Tensor], device: str | torch.device = "cpu"
) -> MaskablePPO:
    """A plain `MaskablePPO` with these weights and no env, as `MaskablePPO.load` would give."""
    model = MaskablePPO(
        BoardPolicy,
        None,  # type: ignore[arg-type]
        gamma=blueprint.gamma,
        policy_kwargs=policy_kwargs(blueprint),
        device=device,
        _init_setup_model=False,
    )
    space = blueprint.env.observer.space()
    if blueprint.sees_pixels and isinstance(space, spaces.Box):
        space = VecTransposeImage.transpose_space(space)
    model.observation_space, model.action_space, model.n_envs = space, spaces.Discrete(4), 1
    with torch.random.fork_rng(devices=[]):
        model._setup_model()
    answers_of(model).network.load_state_dict(weights)
    return model


def answers_of(model: MaskablePPO) -> Answers:
    assert isinstance(model.policy, BoardPolicy)
    return model.policy.features_extractor
