"""A residual MLP on the tiles. Its first layer has a row for each tile in each cell."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from slide_agents.networks.ops import Portable
from slide_agents.networks.residual import Residual
from slide_agents.networks.table import sum_rows
from slide_env.goals import Goal


class Network(Residual, Portable):
    offsets: Tensor

    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__(width, hidden, blocks)
        self.cells = cells = len(goal.tiles)
        self.embedding = nn.Parameter(torch.randn(cells * cells, width) * cells**-0.5)
        self.register_buffer("offsets", torch.arange(cells) * cells, persistent=False)

    def embed(self, tiles: Any) -> Any:
        if isinstance(tiles, Tensor) and tiles.is_cuda:
            return self.embed_by_product(tiles)
        return sum_rows(self.embedding, tiles + self.offsets)

    def embed_by_product(self, tiles: Tensor) -> Tensor:
        """Tensor cores multiply a one-hot matrix faster than atomics add up its gradient."""
        one_hot = tiles[:, :, None] == torch.arange(self.cells, device=tiles.device)
        spare = -len(self.embedding) % 8  # they want rows in multiples of 8
        wide = functional.pad(one_hot.flatten(1).to(self.embedding.dtype), (0, spare))
        return wide @ functional.pad(self.embedding, (0, 0, 0, spare))
