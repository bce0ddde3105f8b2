"""A user's hooks: copies of our network, reward and curriculum, and a few plain networks."""

import math
import signal

import numpy as np
import torch
from torch import nn

from slide_env import rules


class Mlp(nn.Module):
    def __init__(self, shape):
        super().__init__()
        cells = shape[0] * shape[1]
        self.body = nn.Sequential(nn.Embedding(cells, 8), nn.Flatten(), nn.Linear(8 * cells, 64))
        self.body.extend([nn.ReLU(), nn.Linear(64, 64), nn.LayerNorm(64), nn.ReLU()])
        self.actor, self.critic = nn.Linear(64, 4), nn.Linear(64, 1)

    def forward(self, tiles):
        features = self.body(tiles.reshape(len(tiles), -1))  # which no empty batch survives
        return self.actor(features), self.critic(features)[:, 0]


class Awkward(Mlp):
    """Dropout, batch statistics, and weights that are tied, frozen, unused or sparse."""

    def __init__(self, shape):
        super().__init__(shape)
        self.body[0].sparse = True
        self.body.extend([nn.BatchNorm1d(64), nn.Dropout(0.2)])
        self.tied, self.unused = self.actor, nn.Linear(32, 32)
        self.critic.bias.requires_grad = False


class Pixels(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 12, 4, 4), nn.Flatten(), nn.LazyLinear(5))

    def forward(self, frames):
        assert frames.dtype == torch.uint8
        outputs = self.layers(frames.permute(0, 3, 1, 2) / 255)
        return outputs[:, :4], outputs[:, 4]


class Ours(nn.Module):
    """The 3x3 recipe's network, as a user would write it."""

    def __init__(self, shape, width=64):
        super().__init__()
        cells = shape[0] * shape[1]
        self.register_buffer("offsets", torch.arange(cells) * cells)
        self.embedding = nn.Linear(cells * cells, width, bias=False)
        nn.init.normal_(self.embedding.weight, std=cells**-0.5)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.blocks = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(4))
        self.head = nn.Linear(width, 5)
        nn.init.zeros_(self.head.weight)

    def forward(self, tiles):
        one_hot = torch.zeros(len(tiles), self.embedding.in_features)
        x = self.embedding(one_hot.scatter_(1, tiles + self.offsets, 1))
        for up, down in zip(self.blocks[::2], self.blocks[1::2], strict=True):
            x = x + down(up(self.norm(x)).relu().square())
        outputs = self.head(self.norm(x))
        return outputs[:, :4], outputs[:, 4]


def manhattan(before, after):
    shape = {6: (2, 3), 9: (3, 3)}[before.shape[1]]
    return rules.manhattan(before, shape) - rules.manhattan(after, shape) - 1


def step(before, after):
    return np.full(len(after), -1)


def stages(stats):
    if stats.depth == "uniform":
        return "uniform"
    depth = 3 if stats.depth == 1 else stats.depth[1]
    if stats.solve_rate >= 0.8:
        depth = math.ceil(depth * 1.25)
    return (1, depth) if depth <= 54 else "uniform"


def stop_at_first(stats):
    """A curriculum that presses Ctrl-C in the first rollout."""
    if stats.steps == 0:
        signal.raise_signal(signal.SIGINT)
    return 3


class AnySize(nn.Module):
    """It reads each tile's offset from home, so its weights fit every size."""

    def __init__(self, shape):
        super().__init__()
        places = torch.cartesian_prod(*map(torch.arange, shape)).float()
        self.register_buffer("homes", places.roll(1, 0))
        self.layers = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 5))

    def forward(self, tiles):
        outputs = self.layers(self.homes[tiles] - self.homes.roll(-1, 0)).mean(dim=1)
        return outputs[:, :4], outputs[:, 4]
