"""Search the standard set, and keep each solution that beats the best known one.

python tests/benchmarks/best_known.py AGENT WIDTH
"""

import sys

from slide_agents import evaluate, load
from slide_agents.evaluation import standard
from slide_env._utils.files import write_atomically


def main(name, width):
    agent = load(name)
    report = evaluate(agent, beam_width=int(width), name=name)
    if any(row.optimal is not None for row in report.rows):
        sys.exit("this size has proven lengths")
    path = standard.best_known_file(agent.shape)
    known = path.read_text("ascii").split() if path.exists() else [""] * len(report.rows)
    best = [
        min(filter(None, [moves, row.moves * row.solved]), key=len, default="")
        for moves, row in zip(known, report.rows, strict=True)
    ]
    if not all(best):
        sys.exit("a new set needs a search that solves every board")
    text = "".join(f"{moves}\n" for moves in best)
    write_atomically(path, text.encode())
    print(report.table(by_distance=False))
    print(f"Shortened {sum(map(str.__ne__, known, best))}: now {sum(map(len, best)):,} moves")


if __name__ == "__main__":
    main(*sys.argv[1:])
