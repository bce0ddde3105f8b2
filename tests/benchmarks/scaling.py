"""Time and memory for each env, up to a million of them: python tests/benchmarks/scaling.py"""

import json
import sys
import tracemalloc

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, result_of, table, verdict

COUNTS = (1_000, 10_000, 100_000, 1_000_000)
EPISODE = 200
# Quadratic growth would show as 10. A batch that outgrows the CPU's caches shows as well.
MOST_GROWTH = 2


def make(count):
    arguments = {"size": 4, "scramble_depth": 80, "max_steps": EPISODE}
    return gym.make_vec("slide_env:SlidePuzzle-v0", count, **arguments)


def cost_of_each(count):
    envs = make(count)
    actions = np.random.default_rng(0).integers(4, size=(16, count))
    envs.reset(seed=0)
    steps = (EPISODE + 1) * max(1, 100_000 // count)

    def play():
        for step in range(steps):
            envs.step(actions[step % len(actions)])

    step_seconds = best_seconds(play, rounds=1) / steps
    start_seconds = best_seconds(lambda: make(count).reset(seed=0), rounds=1)
    tracemalloc.start()
    traced = make(count)
    _kept = traced.reset(seed=0), traced.step(actions[0])
    peak = tracemalloc.get_traced_memory()[1]
    return [step_seconds * 1e9 / count, start_seconds * 1e9 / count, peak / count]


def main():
    heading(f"4x4 envs, depth 80, {EPISODE}-step episodes; the cost for each env")
    costs = {count: result_of(sys.executable, __file__, count) for count in COUNTS}
    rows = [(f"{count:,}", *(f"{cost:,.0f}" for cost in costs[count])) for count in COUNTS]
    table(["Envs", "A step, ns", "Making and resetting, ns", "Peak memory, bytes"], rows)
    figures = np.array(list(costs.values()))
    growth = (figures[1:] / figures[:-1]).max()
    claim = f"ten times the envs cost under {MOST_GROWTH} times as much each (at most {growth:.2f})"
    return verdict(claim, growth < MOST_GROWTH)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(cost_of_each(int(sys.argv[1]))))
    else:
        sys.exit(not main())
