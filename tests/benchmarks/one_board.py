"""What a shipped agent takes for one board at a time: python tests/benchmarks/one_board.py"""

import sys

import numba  # noqa: F401  (a batch is quickest once it is loaded)
import numpy as np
import torch
from measuring import best_seconds, heading, table, verdict

from slide_agents import load
from slide_agents.evaluation import standard_boards

AGENTS = ("3x3", "4x4", "4x4-vi", "any-size-ppo", "any-size")
TARGET = 8  # times a board in a batch, for the agent 4x4


def seconds_each(call, boards):
    return best_seconds(lambda: [call(board) for board in boards], 9) / len(boards)


def measure(agent):
    boards = standard_boards(agent.shape)
    tiles = np.array([board.tiles for board in boards], np.uint8)
    return (
        best_seconds(lambda: agent.policy_value(tiles)) / len(tiles),
        seconds_each(agent.policy_value, boards[:100]),
        seconds_each(lambda board: agent.act(board, None), boards[:100]),
        seconds_each(agent.solve, boards[:5]),
    )


def main():
    heading("Standard boards of each agent's own size, on one core")
    torch.set_num_threads(1)
    times = {name: measure(load(name)) for name in AGENTS}
    rows = [
        (f"`{name}`", *(f"{1e6 * seconds:,.1f} us" for seconds in calls), f"{1e3 * game:.1f} ms")
        for name, (*calls, game) in times.items()
    ]
    table(["Agent", "A board among 1,000", "`policy_value` of one", "`act`", "A greedy game"], rows)
    in_batch, *alone, _ = times["4x4"]
    ratios = [seconds / in_batch for seconds in alone]
    said = " and ".join(f"{ratio:.1f}" for ratio in ratios)
    return verdict(f"one 4x4 board in {TARGET} times one of a batch ({said})", max(ratios) < TARGET)


if __name__ == "__main__":
    sys.exit(not main())
