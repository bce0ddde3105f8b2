"""The searches' own speed, under a nearly free heuristic: python tests/benchmarks/search.py"""

import sys
from functools import partial

import numba
import numpy as np
from measuring import best_seconds, heading, short, table, verdict

from slide_agents import astar, beam_search
from slide_agents.evaluation import standard_boards
from slide_env import successors

# DISTANCES[tile, cell] is how far the cell is from the tile's home. The blank's row is zero.
ROWS, COLS = np.divmod(np.arange(16), 4)
DISTANCES = np.zeros((16, 16), np.int16)
DISTANCES[1:] = abs(ROWS[:15, None] - ROWS) + abs(COLS[:15, None] - COLS)


@numba.njit
def manhattan(tiles):
    total = np.zeros(len(tiles))
    for row in range(len(tiles)):
        for cell in range(16):
            total[row] += DISTANCES[tiles[row, cell], cell]
    return total


def nodes_per_second(search, boards):
    def work():
        return sum(search(board, manhattan).nodes for board in boards)

    return work() / best_seconds(work, 2)


def main():
    heading("Standard 4x4 boards under a compiled Manhattan distance, on one core")
    boards = standard_boards(4)
    tiles = np.array([board.tiles for board in boards] * 100, np.uint8)
    expanding = len(tiles) / best_seconds(partial(successors, tiles))
    beam = nodes_per_second(partial(beam_search, width=256), boards[:20])
    best_first = nodes_per_second(astar, boards[:3])
    rows = [
        ("`successors`", f"{short(expanding)} boards"),
        ("`beam_search` at width 256", f"{short(beam)} nodes"),
        ("`astar`", f"{short(best_first)} nodes"),
    ]
    table(["Search", "In one second"], rows)
    return verdict("2M nodes/s in the beam, and 500k in A*", beam >= 2e6 and best_first >= 5e5)


if __name__ == "__main__":
    sys.exit(not main())
