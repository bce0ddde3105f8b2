"""SB3's usual convolutions on `(N, height, width, 3)` pixels, then residual blocks."""

from typing import Any

import torch
from torch import Tensor, nn

from slide_agents.networks.residual import Residual
from slide_env.goals import Goal


class Network(Residual):
    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__(width, hidden, blocks)
        self.encoder = nn.Sequential(
            *(nn.Conv2d(3, 32, 8, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 4, stride=2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
        )
        features = self.encoder(torch.zeros(1, 3, *frame[:2])).shape[1]
        self.project = nn.Linear(features, width)
        self.register_load_state_dict_pre_hook(_rename_old_keys)  # type: ignore[no-untyped-call]

    def embed(self, pixels: Tensor) -> Tensor:
        x = pixels.permute(0, 3, 1, 2).float()
        x = (x - x.mean(dim=(2, 3), keepdim=True)) / 64
        embedded: Tensor = self.project(self.encoder(x))
        return embedded


def _rename_old_keys(module: Any, weights: dict[str, Any], prefix: str, *unused: Any) -> None:
    """Formats 1 and 2 store the encoder as `eyes`. Pickles name this hook."""
    for key in [key for key in weights if key.startswith(f"{prefix}eyes.")]:
        weights[key.replace(f"{prefix}eyes.", f"{prefix}encoder.", 1)] = weights.pop(key)
