"""A residual MLP on features that say how tiles stand to each other: see `features.py`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from slide_agents.networks import ops
from slide_agents.networks.features import Features, features_of
from slide_agents.networks.residual import Residual
from slide_agents.networks.table import Table, by_kernel, can_use_kernels
from slide_env.goals import Goal


class OnFeatures(Residual, ops.Portable):
    """The first layer adds up a row of one table for each feature.

    Only the first `drawn` rows, of which a board uses `used`, start at random. Rare groups start at
    zero, so that one that training never met adds no noise.
    """

    features: Any
    """The subclass's `Features`."""
    cells: Tensor
    terms: Tensor
    rows: Tensor

    def __init__(self, drawn: int, used: int, width: int, hidden: int, blocks: int) -> None:
        # On these features, blocks with no norm are both quicker and better.
        super().__init__(width, hidden, blocks, pre_norm=False)
        features = self.features
        weight = torch.zeros(int(features.rows[-1]) + 1, width)
        weight[:drawn].normal_(std=0.2 * used**-0.5)
        self.table = Table(weight)
        self.runs = features.runs()
        for name in ("cells", "terms", "rows"):
            table = torch.from_numpy(getattr(features, name).astype(np.int64))
            self.register_buffer(name, table, persistent=False)

    def embed(self, tiles: Tensor) -> Tensor:
        summed: Tensor = self.table(self.look_up(tiles))
        return summed

    def look_up(self, tiles: Tensor) -> Any:
        """`(N, features)` rows of the table."""
        if can_use_kernels(tiles):
            from slide_agents.networks import kernels

            return by_kernel(kernels.look_up, tiles.long(), self.features)
        terms = ops.pick(self.terms, ops.columns(tiles, self.cells))
        return self.rows[ops.sum_runs(terms, self.runs)]


class Network(OnFeatures):
    @property
    def features(self) -> Features:
        return features_of(self.goal)

    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        self.goal, cells = goal, len(goal.tiles)
        super().__init__(cells * cells, cells, width, hidden, blocks)
