"""Many boards as NumPy arrays: moved, packed into one number each, and listed by distance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.goals import Goal
from slide_env.rules import Action, Shape, Tiles

Keys = NDArray[np.uint64]


def moved(tiles: Tiles, moves: NDArray[Any], shape: Shape) -> Tiles:
    """The boards in `(N, cells)` after one valid move each."""
    each, blank = np.arange(len(tiles)), tiles.argmin(axis=1)
    source = rules.source_cells(shape)[blank, moves]
    after = tiles.copy()
    after[each, blank] = tiles[each, source]
    after[each, source] = 0
    return after


def pack(tiles: Tiles) -> Keys:
    """Boards of up to 16 cells at 4 bits a cell. Keys sort as the rows of tiles do."""
    keys: Keys = tiles @ (np.uint64(1) << _shifts(tiles.shape[-1]))
    return keys


def unpack(keys: Keys, cells: int) -> Tiles:
    tiles = np.empty((len(keys), cells), np.uint8)
    for cell, shift in enumerate(_shifts(cells)):
        tiles[:, cell] = (keys >> shift) & 15
    return tiles


def layers(goal: Goal) -> Iterator[Keys]:
    """The sorted keys of every board at distance 0, 1, 2, ..., by breadth-first search."""
    shifts = _shifts(len(goal.tiles))
    before, layer = np.empty(0, np.uint64), pack(goal.tiles[None])
    while len(layer):
        yield layer
        reached = []
        for blank, sources in enumerate(rules.source_cells(goal.shape)):
            keys = layer[(layer >> shifts[blank]) & 15 == 0]
            for source in (sources[move] for move in Action if sources[move] >= 0):
                tile = (keys >> shifts[source]) & 15
                reached.append(keys ^ (tile << shifts[source]) ^ (tile << shifts[blank]))
        keys = np.sort(np.concatenate(reached))
        is_new = np.append(True, keys[1:] != keys[:-1])
        # A move changes the distance by exactly one, so only the layer before can come up again.
        at = np.searchsorted(keys, before).clip(max=len(keys) - 1)
        is_new[at[keys[at] == before]] = False
        before, layer = layer, keys[is_new]


def _shifts(cells: int) -> Keys:
    return np.arange(4 * cells - 4, -1, -4).astype(np.uint64)
