"""The searches' own speed, under a nearly free heuristic: python tests/benchmarks/search.py"""

import sys
from functools import partial

import numba
import numpy as np
from measuring import best_seconds, heading, verdict

from slide_agents import astar, beam_search
from slide_agents.evaluation import standard_boards
from slide_env import rules, successors

DISTANCES = rules.tile_distances((4, 4))


@numba.njit
def manhattan(tiles):
    total = np.zeros(len(tiles))
    for row in range(len(tiles)):
        for cell in range(16):
            total[row] += DISTANCES[tiles[row, cell], cell]
    return total


def nodes(search, boards):
    return sum(search(board, manhattan).nodes for board in boards)


def main():
    heading("Standard 4x4 boards under a compiled Manhattan distance, on one core")
    boards, holds = standard_boards(4), True
    tiles = np.array([board.tiles for board in boards] * 100, np.uint8)
    print(f"successors: {len(tiles) / best_seconds(partial(successors, tiles)):,.0f} boards/s")
    for name, work, target in [
        ("a beam of 256", partial(nodes, partial(beam_search, width=256), boards[:20]), 2e6),
        ("A*", partial(nodes, astar, boards[:3]), 5e5),
    ]:
        speed = work() / best_seconds(work, 3)
        holds &= verdict(f"{name}: {speed:,.0f} nodes/s, against {target:,.0f}", speed >= target)
    return holds


if __name__ == "__main__":
    sys.exit(not main())
