"""`Starts.draw` for many boards on a torch device: the same odds, from torch's own stream."""

import torch
from torch import Tensor

from slide_agents.envs.torch_rules import TorchRules
from slide_env.env.starts import Starts
from slide_env.rules import NO_MOVE


def draw_starts(starts: Starts, count: int, rules: TorchRules, rng: torch.Generator) -> Tensor:
    """`(count, cells)` boards that are solvable and not solved."""
    depths = starts.low + _below(starts.high - starts.low + 1, count, rng)
    if len(starts.pool):
        offsets = torch.tensor(starts.offsets, device=rng.device)
        first, end = offsets[depths - starts.low], offsets[depths - starts.low + 1]
        rows = (first + _below(end - first, count, rng)).cpu().numpy()
        return torch.tensor(starts.pool[rows], device=rng.device)
    if starts.high:
        return _walks(depths, starts.high, rules, rng)
    tiles = _shuffles(count, rules, rng)
    while solved := int((again := rules.is_solved(tiles)).sum()):
        tiles[again] = _shuffles(solved, rules, rng)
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
