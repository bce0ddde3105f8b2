"""Search a standard set, and keep each solution that beats the best known one.

python tests/benchmarks/best_known.py SIZE WIDTH [BOARDS]

It gives the first boards to the solver's beam search. By default these are all that have a best
known solution, or else 100.
"""

import sys

import numpy as np

from slide_agents.protocol import standard
from slide_env import Solution
from slide_env._utils.files import write_atomically
from slide_env._utils.threads import Clock, spread
from slide_env.goals import as_goal
from slide_env.rules import parse_shape
from slide_env.solver import guided, is_always_optimal


def main(size, width, count=None):
    if is_always_optimal(shape := parse_shape(size)):
        sys.exit("this size has proven lengths")
    path, goal = standard.best_known_file(shape), as_goal(None, shape)
    known = path.read_text("ascii").split() if path.exists() else []
    boards = standard.standard_boards(shape)[: int(count or len(known) or 100)]
    best = dict(enumerate(known))

    def search(row, stop):
        moves, _ = guided.carefully(np.array(boards[row].tiles, np.uint8), goal, stop, int(width))
        found = str(Solution(moves))
        best[row] = min(best.get(row, found), found, key=len)

    spread(search, range(len(boards)), Clock())
    best = [best[row] for row in range(len(best))]
    write_atomically(path, "".join(f"{moves}\n" for moves in best).encode())
    shortened = sum(map(str.__ne__, known, best))
    print(f"Shortened {shortened}. {len(best):,} boards take {np.mean(list(map(len, best))):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
