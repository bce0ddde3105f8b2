"""What the vector env's options cost: python tests/benchmarks/env_options.py"""

import sys
from functools import partial

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, short, table, verdict

from slide_env import sample_boards, wrappers

ENVS, EPISODE, DEPTH = 4096, 200, 30


def make(count=ENVS, **arguments):
    return gym.make_vec("SlidePuzzle-v0", count, max_steps=EPISODE, **arguments)


def steps_per_second(envs):
    """Under random actions, over one whole episode and its reset."""
    actions = np.random.default_rng(0).integers(4, size=(EPISODE + 1, ENVS))
    envs.reset(seed=0)

    def play():
        for row in actions:
            envs.step(row)

    return actions.size / best_seconds(play)


def starts_per_second(**arguments):
    envs = make(256, size=4, **arguments)
    envs.reset(seed=0)
    return envs.num_envs / best_seconds(envs.reset, 3)


def main():
    heading("The options of the vector env")
    uniform = partial(make, scramble_depth="uniform")
    plain = steps_per_second(uniform(size=4))
    spiral = steps_per_second(uniform(size=4, goal="spiral"))
    oracle = steps_per_second(wrappers.vector.Oracle(uniform(size=3)))
    speeds = {"4x4": plain, '4x4, `goal="spiral"`': spiral, "3x3, with the `Oracle`": oracle}
    table(["Uniform boards", "Steps a second"], [(k, short(v)) for k, v in speeds.items()])

    starts = {
        f"`scramble_depth={DEPTH}`": {"scramble_depth": DEPTH},
        "The same, with `exact_depth=True`": {"scramble_depth": DEPTH, "exact_depth": True},
        "`scramble_depth=50, exact_depth=True`": {"scramble_depth": 50, "exact_depth": True},
        f"`start_boards=sample_boards(4, 1000, distance={DEPTH})`": {
            "start_boards": sample_boards(4, 1000, distance=DEPTH, seed=0)
        },
    }
    rows = [(name, short(starts_per_second(**options))) for name, options in starts.items()]
    table(["4x4 starts", "Starts a second"], rows)
    return verdict("another goal keeps 90% of the speed", spiral >= 0.9 * plain)


if __name__ == "__main__":
    sys.exit(not main())
