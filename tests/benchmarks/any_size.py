"""The `local` network's speed, and its short training: python tests/benchmarks/any_size.py"""

import sys
import tempfile
from pathlib import Path

import torch
from measuring import best_seconds, heading, short, table, verdict
from shipped import DATA

from slide_agents import evaluate, load, train
from slide_agents.evaluation import standard_boards


def nodes_per_second(name, size, count):
    agent, boards = load(name), standard_boards(size)[:count]

    def work():
        return sum(agent.solve(board, 256).nodes for board in boards)

    return work() / best_seconds(work, 3)


def main(folder):
    heading("Beam search at width 256, on one core")
    torch.set_num_threads(1)
    speeds = {"`5x5-vi` on 5x5": nodes_per_second("5x5-vi", 5, 4)}
    for side in (5, 10):
        speeds[f"`any-size` on {side}x{side}"] = nodes_per_second("any-size", side, 200 // side**2)
    older, ours, _ = speeds.values()
    rows = [(name, short(speed), f"{speed / older:.1f}") for name, speed in speeds.items()]
    table(["Network", "Nodes a second", "Times the first row"], rows)
    holds = [verdict("4 times the nodes a second of 5x5-vi", ours >= 4 * older)]

    if (boards := DATA / "korf_felner50.txt").exists():
        torch.set_num_threads(2)
        agent = train(algo="vi", sizes=[4, 5, 6], minutes=2, out=folder / "run", quiet=True)
        summary = evaluate(agent, boards, 256, goal="blank-first").summary()
        row = (short(agent.steps), summary["solved"], f"{summary['ratio']:.3f}")
        table(
            ["Steps in 2 minutes", "Solved, of Korf and Felner's 50", "Ratio at width 256"], [row]
        )
        holds.append(verdict("1.04", summary["solved"] == 50 and summary["ratio"] <= 1.04))
    return all(holds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
