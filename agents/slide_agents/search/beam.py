"""Beam search that is guided by an agent's network, and by nothing else."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from slide_agents.devices import require_room
from slide_agents.envs.torch_rules import TorchRules
from slide_agents.search.greedy import Attempts
from slide_env.rules import NO_MOVE, Tiles

Heuristic: TypeAlias = Callable[[Tensor], Tensor]
"""`tiles -> estimated moves to go`."""

_BOARDS_AT_ONCE = {"cpu": 1 << 12, "cuda": 1 << 17}


@torch.inference_mode()
def beam_search(
    heuristic: Heuristic, rules: TorchRules, tiles: Tiles, width: int, limit: int
) -> Attempts:
    """Search from each of `tiles` for at most `limit` moves.

    Each step makes every move but the undo from every board in the beam, drops boards that the
    search has met, and keeps the `width` boards with the fewest estimated moves to go.
    The policy has no say: pruning by it gives no shorter solutions at the same width.
    """
    device, count = rules.goal.device, len(tiles)
    require_room(device, "beam_width", width, 60 * len(rules.goal) + 400 + 40 * limit)
    found: dict[int, list[int]] = {}
    nodes = np.zeros(count, np.int64)
    group = max(1, _BOARDS_AT_ONCE[device.type] // width)
    for first in range(0, count, group):
        starts = torch.tensor(tiles[first : first + group], device=device)
        paths, nodes[first : first + group] = _search(heuristic, rules, starts, width, limit)
        found.update((first + index, path) for index, path in paths.items())

    moves = np.zeros((count, max(map(len, found.values()), default=0)), np.uint8)
    lengths, solved = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    for index, path in found.items():
        moves[index, : len(path)], lengths[index], solved[index] = path, len(path), True
    return Attempts(moves, lengths, solved, np.zeros(count, np.bool_), nodes)


def _search(
    heuristic: Heuristic, rules: TorchRules, tiles: Tensor, width: int, limit: int
) -> tuple[dict[int, list[int]], list[int]]:
    """The moves for each start that was solved, and the nodes evaluated for each."""
    count = len(tiles)
    key_of = _Keys(count, rules)
    done = rules.is_solved(tiles)
    paths: dict[int, list[int]] = {index: [] for index in done.nonzero()[:, 0].tolist()}
    nodes = torch.zeros_like(done, dtype=torch.int64)
    owner = (~done).nonzero()[:, 0]
    tiles, last = tiles[owner], torch.full_like(owner, NO_MOVE)
    # A move changes a board's parity, so a board can only come back after an even number.
    met = [key_of(tiles, owner), owner[:0]]
    trail: list[Tensor] = []

    while len(tiles) and len(trail) < limit:
        blank = tiles.argmin(dim=1)
        parent, last = rules.onward[blank, last].nonzero(as_tuple=True)
        tiles, owner = rules.move(tiles[parent], blank[parent], last)[0], owner[parent]

        for child in rules.is_solved(tiles).nonzero()[:, 0].tolist():
            paths[int(owner[child])] = _trace(trail, int(parent[child]), int(last[child]))
            done[owner[child]] = True

        met.reverse()
        keys, kept = key_of(tiles, owner).sort(stable=True)
        fresh = ~torch.isin(keys, met[0]) & ~done[owner[kept]]
        fresh[1:] &= keys[1:] != keys[:-1]
        keys, kept = keys[fresh], kept[fresh]

        nodes += owner[kept].bincount(minlength=count)
        best = _best_of_each(heuristic(tiles[kept]), owner[kept], width)
        kept, met[0] = kept[best], torch.cat([met[0], keys[best]])
        tiles, owner, last = tiles[kept], owner[kept], last[kept]
        trail.append((parent[kept] * 4 + last).cpu())
    return paths, nodes.tolist()


class _Keys:
    """Zobrist keys for a board within one start's search. A clash could only lose a candidate."""

    def __init__(self, count: int, rules: TorchRules) -> None:
        self.cells = cells = rules.cells
        generator = torch.Generator().manual_seed(0)
        words = torch.randint(1 << 55, (len(cells) ** 2 + count,), generator=generator)
        words = words.to(cells.device)
        self.tiles, self.owners = words[:-count].view(len(cells), -1), words[-count:]

    def __call__(self, tiles: Tensor, owner: Tensor) -> Tensor:
        return self.tiles[tiles.long(), self.cells].sum(dim=1) + self.owners[owner]


def _best_of_each(to_go: Tensor, owner: Tensor, width: int) -> Tensor:
    """The indices of each owner's `width` lowest estimates."""
    order = to_go.argsort(stable=True)
    owner, by_owner = owner[order].sort(stable=True)
    place = torch.arange(len(owner), device=owner.device) - torch.searchsorted(owner, owner)
    return order[by_owner][place < width]


def _trace(trail: list[Tensor], parent: int, move: int) -> list[int]:
    moves = [move]
    for links in reversed(trail):
        parent, move = divmod(int(links[parent]), 4)
        moves.append(move)
    return moves[::-1]
