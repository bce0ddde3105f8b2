"""Time and memory for each env, up to a million of them: python tests/benchmarks/scaling.py"""

import json
import sys
import time
import tracemalloc

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, result_of, verdict

COUNTS = (1_000, 10_000, 100_000, 1_000_000)
EPISODE = 200
# Quadratic growth would show as 10. A batch that outgrows the CPU's caches shows as well.
MOST_GROWTH = 2


def make(count, depth=80):
    arguments = {"size": 4, "scramble_depth": depth, "max_steps": EPISODE}
    return gym.make_vec("slide_env:SlidePuzzle-v0", count, **arguments)


def cost_of_each(count):
    envs = make(count)
    actions = np.random.default_rng(0).integers(4, size=(16, count))
    envs.reset(seed=0)
    steps = (EPISODE + 1) * max(1, 100_000 // count)

    def play():
        for step in range(steps):
            envs.step(actions[step % len(actions)])

    step_seconds = best_seconds(play, rounds=2) / steps
    start_seconds = best_seconds(lambda: make(count).reset(seed=0), rounds=3)
    tracemalloc.start()
    traced = make(count)
    _kept = traced.reset(seed=0), traced.step(actions[0])
    peak = tracemalloc.get_traced_memory()[1]
    return [step_seconds * 1e9 / count, start_seconds * 1e9 / count, peak / count]


def is_refused(count, depth):
    began = time.perf_counter()
    try:
        make(count, depth)
    except ValueError as error:
        print(f"refused in {time.perf_counter() - began:.3f} s: {error}")
        return True
    return False


def main():
    heading(f"4x4 envs, depth 80, {EPISODE}-step episodes; the cost for each env")
    print(f"{'envs':>10}{'step, ns':>12}{'make and reset, ns':>22}{'peak bytes':>13}")
    costs = []
    for count in COUNTS:
        costs.append(result_of(sys.executable, __file__, count))
        print("{:>10,}{:>12.1f}{:>22.0f}{:>13.0f}".format(count, *costs[-1]), flush=True)
    growth = (np.array(costs[1:]) / costs[:-1]).max()
    claim = f"ten times the envs cost under {MOST_GROWTH} times as much each (at most {growth:.2f})"
    linear = verdict(claim, growth < MOST_GROWTH)
    make(1)  # so that loading numba is not timed
    refused = [is_refused(10**12, 80), is_refused(1_000_000, 100_000)]
    return verdict("too large a batch or scramble is refused", all(refused)) and linear


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(cost_of_each(int(sys.argv[1]))))
    else:
        sys.exit(not main())
