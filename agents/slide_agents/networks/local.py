"""A sum of small windows, whose weights fit every size: see `slide_env/solver/local/layout.py`.

This is the plain form, for PPO, for ONNX, and to test the compiled one against.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from slide_agents._utils.messages import spell
from slide_agents.networks.residual import Block
from slide_agents.networks.table import sum_rows
from slide_env._utils.checks import refuse
from slide_env.goals import Goal
from slide_env.solver.local import layout as parts
from slide_env.solver.local.estimate import LARGEST_WEIGHT, Weights, quantized
from slide_env.solver.local.layout import (
    BIASES,
    CODES,
    FEATURES,
    MOST_CONFLICTS,
    OUTPUT_SCALE,
    SIDE,
)

DETOUR_VALUE = -0.2
"""A detour loses 2 under the Manhattan reward, and the usual `reward_scale` is 0.1."""


class Network(nn.Module):
    """The value is the windows' sum. PPO's policy reads those at the blank, and their mean."""

    goal: Tensor
    sources: Tensor
    codes: Tensor
    excesses: Tensor
    offsets: Tensor
    members: Tensor
    places: Tensor
    lines: Tensor
    homes: Tensor
    starts: Tensor
    mirror: Tensor

    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__()
        if width % 16:
            raise refuse(spell("width"), "a multiple of 16 for the local network", width)
        self.rows, self.numbers = nn.Parameter(_first_rows(width)), nn.Parameter(_first_numbers())
        self.policy_input = nn.Linear((9 + 4 + 2) * width, width)
        self.blocks = nn.Sequential(*(Block(width, hidden, False) for _ in range(blocks)))
        self.head = nn.Linear(width, 4)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

        self.shape, tables = goal.shape, parts.layout_of(goal)._asdict()
        starts = FEATURES + CODES * np.arange(18).reshape(2, 9).repeat(len(goal.tiles), axis=0)
        tables |= {"goal": goal.tiles[None], "starts": starts, "mirror": parts.mirror_rows()}
        for name in Network.__annotations__:
            self.register_buffer(name, torch.tensor(tables[name].astype(int)), persistent=False)

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        tiles = torch.cat([self.goal, tiles.long()])
        cells, blank = torch.arange(tiles.shape[1], device=tiles.device), tiles.int().argmin(dim=1)
        by_cell = self.codes[tiles, cells], self.excesses[tiles, cells]
        codes, excesses = (torch.cat([each, each.scatter(1, tiles, each)], 1) for each in by_cell)
        codes = functional.pad(codes, (0, 1), value=parts.WALL)
        excesses = parts.EXCESSES + 2 * SIDE * (self.places // SIDE**2) + excesses
        biases = (BIASES + self.places)[:, None].expand(tiles.shape[0], -1, -1)
        rows = torch.cat([biases, excesses[..., None], self.starts + codes[:, self.members]], dim=2)
        table = torch.cat([self.rows, self.rows[self.mirror]], 1).clamp(
            -LARGEST_WEIGHT, LARGEST_WEIGHT
        )
        units = sum_rows(table, rows.flatten(0, 1)).relu().unflatten(0, rows.shape[:2])

        with torch.autocast(tiles.device.type, enabled=False):  # the sum is too long for bf16
            sums = units.flatten(1) @ (OUTPUT_SCALE * table[self.places]).flatten()
        numbers = [self.offsets[tiles, cells], *(self._by_line(tiles, blank, a) for a in (0, 1))]
        sums = sums + self.numbers[torch.cat(numbers, dim=1)].sum(dim=1)
        return self._logits(tiles, blank, units)[1:], DETOUR_VALUE * (sums[1:] - sums[:1])

    def compiled(self) -> Weights:
        """The weights as they are now, for the kernels."""
        return quantized(*(each.detach().cpu().numpy() for each in (self.rows, self.numbers)))

    def set_gradient(self, table: Tensor, numbers: Tensor) -> None:
        """Take a gradient from the kernels, whose table holds each row twice."""
        own, mirrored = table.chunk(2, dim=1)
        self.rows.grad, self.numbers.grad = own + mirrored.index_select(0, self.mirror), numbers

    def _by_line(self, tiles: Tensor, blank: Tensor, axis: int) -> Tensor:
        """The numbers for each row's or column's conflicts, and for the blank's way to go."""
        grid = tiles.unflatten(1, self.shape).flip(1, 2).transpose(1, 1 + axis)
        lines, places = (torch.arange(side, device=tiles.device) for side in grid.shape[1:])
        is_own, homes = self.homes[axis][grid] == lines[:, None], self.homes[1 - axis][grid]
        crossed = is_own[..., None] & is_own[..., None, :] & (places[:, None] < places)
        crossed = crossed & (homes[..., None] > homes[..., None, :])
        late, early = (crossed.any(dim).sum(2).clamp(max=MOST_CONFLICTS) for dim in (2, 3))
        kinds = torch.where(lines == len(lines) - 1, SIDE - 1, lines)
        conflicts = (kinds * (MOST_CONFLICTS + 1) + late) * (MOST_CONFLICTS + 1) + early
        own = self.lines[axis][blank]
        farthest = torch.maximum(
            ((tiles != self.goal) * (tiles > 0) * self.lines[axis]).amax(1), own
        )
        reach = parts.REACHES + farthest * SIDE + own
        return torch.cat([parts.CONFLICTS + conflicts, reach[:, None]], dim=1)

    def _logits(self, tiles: Tensor, blank: Tensor, units: Tensor) -> Tensor:
        cells, sources = tiles.shape[1], self.sources[blank]
        sliding = torch.where(sources < 0, cells, tiles.gather(1, sources.clamp(min=0)))
        near = torch.cat([self.members[blank], cells + sliding], dim=1)[..., None]
        seen = units.gather(1, near.clamp(max=2 * cells - 1).expand(-1, -1, units.shape[2]))
        means = units.unflatten(1, (2, cells)).mean(dim=2)
        features = self.policy_input(torch.cat([seen * (near < 2 * cells), means], 1).flatten(1))
        logits: Tensor = self.head(functional.layer_norm(self.blocks(features), units.shape[2:]))
        return logits


def _first_rows(width: int) -> Tensor:
    """Rows start as smooth functions of the offset."""
    side = int(parts.BLANK**0.5)
    offsets = torch.cartesian_prod(*[torch.arange(side) - side // 2] * 2)
    shapes = torch.cat([offsets.tanh(), offsets == 0], dim=1)
    weights = 0.2 * (torch.rand(18, 6, width // 2) - 0.5)
    half = torch.zeros(parts.ROWS, width // 2)
    half[FEATURES : parts.EXCESSES] = torch.cat(
        [shapes @ weights[:, :4], weights[:, 4:]], dim=1
    ).flatten(0, 1)
    half[:BIASES] = (torch.arange(width // 2) % 2 - 0.5) * 0.1 / OUTPUT_SCALE
    return half


def _first_numbers() -> Tensor:
    """Each linear conflict starts as one detour, which is the least that it can cost."""
    counts, numbers = torch.arange(MOST_CONFLICTS + 1), torch.zeros(parts.NUMBERS)
    numbers[parts.CONFLICTS :] = torch.minimum(counts[:, None], counts).flatten().repeat(SIDE)
    return numbers
