"""The searches' own speed, under a free heuristic: python tests/benchmarks/search.py"""

import sys
from functools import partial

import numpy as np
from measuring import best_seconds, heading, verdict

from slide_agents import astar, beam_search
from slide_agents.evaluation import standard_boards
from slide_env import successors

NOISE = np.random.default_rng(0).random(1 << 16)


def free(tiles):
    """It knows nothing, so a search runs to its limit."""
    return NOISE[: len(tiles)]


def main():
    heading("4x4, on one core")
    boards, holds = standard_boards(4), True
    tiles = np.array([board.tiles for board in boards] * 100, np.uint8)
    print(f"successors: {len(tiles) / best_seconds(partial(successors, tiles)):,.0f} boards/s")
    for name, search, target in [
        ("a beam of 256", partial(beam_search, boards[0], free, 256), 2e6),
        ("A*", partial(astar, boards[0], free), 5e5),
    ]:
        speed = search().nodes / best_seconds(search, 3)
        holds &= verdict(f"{name}: {speed:,.0f} nodes/s, against {target:,.0f}", speed >= target)
    return holds


if __name__ == "__main__":
    sys.exit(not main())
