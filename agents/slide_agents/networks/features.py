"""What the relational network is shown: for each feature of a board, one row of a table.

| Feature | One for each | Tells apart |
|---|---|---|
| cell | cell | the tile there |
| pair | two adjacent cells | for both tiles: the signs of the way home, or "blank" |
| exact pair | two adjacent cells, on boards of 11 to 16 cells | both tiles |
| line | row and column | for each tile: where in this line it belongs, or "elsewhere" |

Stored agents depend on the order of the rows.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env.goals import Goal

Array = NDArray[Any]

# Smaller boards are played almost optimally without, and 5x5 gained nothing clear from them.
_EXACT_PAIRS = range(11, 17)


class Features(NamedTuple):
    """Feature `f` is at row `rows[sum(terms[k, tiles[cells[k]]] for k in its span)]`."""

    starts: Array
    """Feature `f` spans the terms from `starts[f]` to `starts[f + 1]`."""
    cells: Array
    terms: Array
    rows: Array

    def runs(self) -> list[tuple[int, int]]:
        """The features in runs of one span, as `(count, span)`."""
        return [(len(list(run)), span) for span, run in groupby(np.diff(self.starts).tolist())]


class Feature(NamedTuple):
    cells: list[int]
    symbols: Array
    """`[place, tile]`: what the feature sees of that tile in `cells[place]`."""
    unique: int = 0
    """The symbols from 1 to this each stand for one tile, so they cannot occur twice."""


@cache
def features_of(goal: Goal) -> Features:
    return compiled(_each_feature(goal))


def compiled(features: Iterable[Feature]) -> Features:
    starts, cells, terms, rows = [0], [], [], []
    codes = count = 0
    for feature in features:
        places, base = len(feature.cells), int(feature.symbols.max()) + 1
        own = feature.symbols * base ** np.arange(places)[::-1, None]
        own[0] += codes
        digits = np.indices((base,) * places).reshape(places, -1)
        can_occur = np.ones(digits.shape[1], np.bool_)
        for symbol in range(1, feature.unique + 1):
            can_occur &= (digits == symbol).sum(axis=0) < 2
        rows.append(count + can_occur.cumsum() - 1)
        codes, count = codes + len(can_occur), count + int(can_occur.sum())
        starts.append(starts[-1] + places)
        cells += feature.cells
        terms.append(own)
    arrays = (starts, cells, np.concatenate(terms), np.concatenate(rows))
    return Features._make(np.array(each, np.uint32) for each in arrays)


def row_count(goal: Goal) -> int:
    return int(features_of(goal).rows[-1]) + 1


def _each_feature(goal: Goal) -> Iterator[Feature]:
    grid = np.arange(len(goal.tiles)).reshape(shape := goal.shape)
    tiles = grid.ravel()
    home = np.stack(np.divmod(goal.tiles.argsort(), shape[1]))

    for cell in tiles.tolist():
        yield Feature([cell], tiles[None])

    signs = np.sign(home[:, None] - np.indices(shape).reshape(2, -1, 1)) + 1
    way_home = np.where(tiles == 0, 9, 3 * signs[0] + signs[1])
    for lines in (grid, grid.T):
        for pair in np.stack([lines[:, :-1].ravel(), lines[:, 1:].ravel()], axis=1).tolist():
            yield Feature(pair, way_home[pair])
            if len(tiles) in _EXACT_PAIRS:
                yield Feature(pair, np.tile(tiles, (2, 1)))

    for axis, lines in enumerate((grid, grid.T)):
        for index, line in enumerate(lines.tolist()):
            belongs, place = (home[axis] == index) & (tiles != 0), home[1 - axis]
            for first, end in _windows(len(line)):
                # Of a tile that belongs outside the window, only the side is told.
                outside = end - first + 1 + ((place >= end) & (first > 0))
                symbols = np.where((first <= place) & (place < end), 1 + place - first, outside)
                symbols = np.tile(symbols * belongs, (end - first, 1))
                yield Feature(line[first:end], symbols, end - first)


def _windows(length: int) -> list[tuple[int, int]]:
    """A line of 6 has 13,327 codes and one of 7 has 130,922, so long ones are cut into pieces."""
    size = length if length <= 5 else 4 if length <= 8 else 3
    firsts = np.linspace(0, length - size, math.ceil((length - 1) / (size - 1))).round()
    return [(int(first), int(first) + size) for first in firsts]
