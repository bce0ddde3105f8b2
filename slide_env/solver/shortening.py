"""Making a long solution shorter, by solving stretches of it optimally."""

from functools import partial
from itertools import pairwise

import numpy as np

from slide_env import rules
from slide_env.rules import Shape, Tiles
from slide_env.solver import short_search
from slide_env.solver.search import Search, run_each
from slide_env.solver.threads import Clock

_WIDTHS = (12, 20, 28, 36)
_SHIFTS = 3  # passes at each width, so that what one cuts in two, another sees whole
_NODES_A_PASS = 400_000


def shorten(tiles: Tiles, shape: Shape, moves: list[int], hurry: bool) -> tuple[list[int], int]:
    """Moves that lead from `tiles` to the same board and are no longer, and the nodes searched."""
    kernel, nodes = partial(short_search.run, short_search.tables(shape, np.arange(tiles.size))), 0
    for width in _WIDTHS[: 1 if hurry else None]:
        for shift in range(_SHIFTS):
            cuts = [0, *range(width - shift * width // _SHIFTS, len(moves), width), len(moves)]
            stretches = [moves[start:end] for start, end in pairwise(cuts)]
            search = Search.of(_as_puzzles(int(tiles.argmin()), shape, stretches), width - 2)
            run_each(kernel, search, _NODES_A_PASS // len(stretches), Clock())
            moves, nodes = [], nodes + int(search.nodes.sum())
            for row, stretch in enumerate(stretches):
                moves += search.solution(row) if search.solved[row] else stretch
    return moves, nodes


def _as_puzzles(blank: int, shape: Shape, stretches: list[list[int]]) -> Tiles:
    """The board before each stretch, where tile `cell + 1` is the one that it takes to `cell`."""
    sources = rules.source_cells(shape).tolist()
    boards = np.empty((len(stretches), len(sources)), np.uint8)
    for board, stretch in zip(boards, stretches, strict=True):
        origins = list(range(len(sources)))
        for move in stretch:
            source = sources[blank][move]
            origins[blank], origins[source] = origins[source], origins[blank]
            blank = source
        board[origins] = np.arange(1, len(sources) + 1)
        board[origins[blank]] = 0
    return boards
