"""Making a long solution shorter, by solving stretches of it optimally."""

from itertools import pairwise

import numpy as np

from slide_env import rules
from slide_env.rules import Shape, Tiles
from slide_env.solver.search import search_short
from slide_env.solver.short_search import BLANK

_WIDTHS = (12, 20, 28, 36)
_SHIFTS = 3  # passes at each width, so that what one cuts in two, another sees whole
_NODES_A_PASS = 400_000


def shorten(tiles: Tiles, shape: Shape, moves: list[int], hurry: bool) -> tuple[list[int], int]:
    """Moves that lead from `tiles` to the same board and are no longer, and the nodes searched."""
    nodes = 0
    for width in _WIDTHS[: 1 if hurry else None]:
        for shift in range(_SHIFTS):
            cuts = [0, *range(width - shift * width // _SHIFTS, len(moves), width), len(moves)]
            stretches = [moves[start:end] for start, end in pairwise(cuts)]
            homes = _as_puzzles(int(tiles.argmin()), shape, stretches)
            found = search_short(homes, shape, width - 2, _NODES_A_PASS // len(stretches))
            moves = [
                move
                for row, stretch in enumerate(stretches)
                for move in (found.solution(row) if found.solved[row] else stretch)
            ]
            nodes += int(found.nodes.sum())
    return moves, nodes


def _as_puzzles(blank: int, shape: Shape, stretches: list[list[int]]) -> Tiles:
    """`[stretch, cell]`: where that stretch takes the tile that it finds in that cell."""
    sources = rules.source_cells(shape).tolist()
    cells = np.arange(len(sources))
    homes = np.empty((len(stretches), len(sources)), np.uint8)
    for row, stretch in zip(homes, stretches, strict=True):
        origins, first_blank = list(range(len(sources))), blank
        for move in stretch:
            source = sources[blank][move]
            origins[blank], origins[source] = origins[source], origins[blank]
            blank = source
        row[origins] = cells
        row[first_blank] = BLANK
    return homes
