"""A billion vector steps keep memory flat and boards sound: python tests/benchmarks/soak.py

No move can mend an unsolvable board, so checking every board once in each span of an episode's
length sees every episode that runs to its limit.
"""

import argparse
import sys
import time

import gymnasium as gym
import numpy as np
import psutil
from measuring import heading, verdict

ENVS, SHAPE, EPISODE, REPORTS = 4096, (4, 4), 200, 10
MOST_GROWTH_MIB = 8


def count_unsound(boards, info):
    """The boards that lack a tile, cannot be solved, or have a wrong distance in `info`."""
    cells = np.argsort(boards, axis=1)  # the cell of each tile, with the blank's first
    whole = (np.take_along_axis(boards, cells, axis=1) == np.arange(16)).all(axis=1)
    rows, cols = np.divmod(cells[:, 1:], 4)
    home_rows, home_cols = np.divmod(np.arange(15), 4)
    tracked = (abs(rows - home_rows) + abs(cols - home_cols)).sum(axis=1) == info["manhattan"]
    inversions = np.triu(cells[:, 1:, None] > cells[:, None, 1:]).sum(axis=(1, 2))
    solvable = (inversions + cells[:, 0] // 4) % 2 == 1
    return int((~(whole & tracked & solvable)).sum())


def main(total_steps):
    heading(f"{total_steps:,} steps of {ENVS:,} 4x4 envs, depths 1 to 80")
    arguments = {"size": SHAPE, "scramble_depth": (1, 80), "max_steps": EPISODE}
    envs = gym.make_vec("slide_env:SlidePuzzle-v0", ENVS, **arguments)
    envs.reset(seed=0)
    rng, process = np.random.default_rng(0), psutil.Process()
    spans = -(-total_steps // (ENVS * EPISODE * REPORTS))
    steps = solved = unsound = 0
    memory, began = [], time.process_time()
    print(f"{'steps':>14}{'solved':>10}{'unsound':>9}{'MiB':>8}{'CPU s':>8}")
    for _ in range(REPORTS):
        for _ in range(spans):
            for actions in rng.integers(4, size=(EPISODE, ENVS), dtype=np.uint8):
                boards, _, terminated, _, info = envs.step(actions)
                solved += np.count_nonzero(terminated)
            unsound += count_unsound(boards, info)
            steps += ENVS * EPISODE
        memory.append(process.memory_info().rss / 2**20)
        spent = time.process_time() - began
        print(f"{steps:>14,}{solved:>10,}{unsound:>9,}{memory[-1]:>8.1f}{spent:>8.1f}", flush=True)
    growth = max(memory) - memory[0]
    flat = verdict(f"memory is flat (it grew by {growth:.1f} MiB)", growth <= MOST_GROWTH_MIB)
    return verdict("every board checked is whole and solvable", not unsound) and flat


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10**9)
    sys.exit(not main(parser.parse_args().steps))
