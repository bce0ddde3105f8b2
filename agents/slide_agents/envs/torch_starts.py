"""`Starts.draw` for many boards on a torch device: the same odds, from torch's own stream."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from slide_agents.envs.torch_rules import TorchRules
from slide_env.env.starts import Starts, fresh_boards
from slide_env.goals import as_goal
from slide_env.rules import NO_MOVE


def draw_starts(starts: Starts, count: int, rules: TorchRules, rng: torch.Generator) -> Tensor:
    """`(count, cells)` boards that are solvable and not solved."""
    depths = starts.low + _below(starts.high - starts.low + 1, count, rng)
    if len(starts.offsets):
        return torch.tensor(_listed_or_fresh(starts, depths, rules, rng), device=rng.device)
    if starts.high:
        return _walks(depths, starts.high, rules, rng)
    tiles = _shuffles(count, rules, rng)
    while solved := int((again := rules.is_solved(tiles)).sum()):
        tiles[again] = _shuffles(solved, rules, rng)
    return tiles


def _listed_or_fresh(
    starts: Starts, depths: Tensor, rules: TorchRules, rng: torch.Generator
) -> Any:
    # The pools and the solver are on the CPU, so these boards are chosen there.
    numbers, wanted = _below(1 << 62, len(depths), rng).cpu().numpy(), depths.cpu().numpy()
    tiles, fresh = np.empty((len(wanted), len(rules.goal)), np.uint8), wanted >= starts.first_fresh
    if fresh.any():
        goal = as_goal(rules.goal.tolist(), rules.shape)
        tiles[fresh] = fresh_boards(goal, wanted[fresh], numbers[fresh])
    if not fresh.all():
        first, end = (starts.offsets[wanted[~fresh] - starts.low + more] for more in (0, 1))
        tiles[~fresh] = starts.pool[first + numbers[~fresh] % (end - first)]
    return tiles


def _below(limit: int | Tensor, count: int, rng: torch.Generator) -> Tensor:
    return torch.randint(1 << 62, (count,), generator=rng, device=rng.device) % limit


def _walks(depths: Tensor, deepest: int, rules: TorchRules, rng: torch.Generator) -> Tensor:
    tiles = rules.goal.repeat(len(depths), 1)
    blank, last = torch.full_like(depths, rules.home), torch.full_like(depths, NO_MOVE)
    for made in range(deepest + 1):
        options = rules.walk_moves[blank, last]
        last = options.gather(1, 1 + _below(options[:, 0], len(depths), rng)[:, None])[:, 0]
        moved, blank = rules.move(tiles, blank, last)
        # A walk that has stopped keeps its tiles, so what its blank goes on to do is harmless.
        going = (made < depths) | rules.is_solved(tiles)
        tiles = torch.where(going[:, None], moved, tiles)
    return tiles


def _shuffles(count: int, rules: TorchRules, rng: torch.Generator) -> Tensor:
    cells, cols = len(rules.goal), rules.shape[1]
    homes = _below(1 << 62, count * cells, rng).view(count, cells).argsort(dim=1)
    blank = (homes == rules.home).int().argmax(dim=1)
    parity = sum(divmod(rules.home, cols)) + blank // cols + blank % cols
    for cell in range(cells - 1):
        parity += (homes[:, cell, None] > homes[:, cell + 1 :]).sum(dim=1)
    # Swapping tiles 1 and 2 pairs each unsolvable board with one solvable board.
    tiles = rules.goal[homes]
    return torch.where((parity % 2 == 1)[:, None] & (tiles >= 1) & (tiles <= 2), 3 - tiles, tiles)
