"""SB3's usual convolutions on `(N, height, width, 3)` pixels, then residual blocks."""

from functools import partial

import torch
from torch import Tensor, nn

from slide_agents import migrations
from slide_agents.networks.residual import Residual
from slide_env.goals import Goal

__getattr__ = partial(migrations.find, __name__)


class Network(Residual):
    reads = "pixels"

    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__(width, hidden, blocks)
        self.encoder = nn.Sequential(
            *(nn.Conv2d(3, 32, 8, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 4, stride=2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
        )
        features = self.encoder(torch.zeros(1, 3, *frame[:2])).shape[1]
        self.project = nn.Linear(features, width)
        self.register_load_state_dict_pre_hook(migrations.rename_old_weights)  # type: ignore[no-untyped-call]

    def embed(self, pixels: Tensor) -> Tensor:
        x = pixels.permute(0, 3, 1, 2).float()
        x = (x - x.mean(dim=(2, 3), keepdim=True)) / 64
        embedded: Tensor = self.project(self.encoder(x))
        return embedded
