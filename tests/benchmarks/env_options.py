"""What the vector env's options cost: python tests/benchmarks/env_options.py"""

import sys

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, short, table, verdict

from slide_env import wrappers

ENVS, EPISODE = 4096, 200


def uniform(**arguments):
    options = {"scramble_depth": "uniform", "max_steps": EPISODE}
    return gym.make_vec("SlidePuzzle-v0", ENVS, **options, **arguments)


def steps_per_second(envs):
    """Under random actions, over one whole episode and its reset."""
    actions = np.random.default_rng(0).integers(4, size=(EPISODE + 1, ENVS))
    envs.reset(seed=0)

    def play():
        for row in actions:
            envs.step(row)

    return actions.size / best_seconds(play)


def main():
    heading("The options of the vector env")
    plain = steps_per_second(uniform(size=4))
    spiral = steps_per_second(uniform(size=4, goal="spiral"))
    oracle = steps_per_second(wrappers.vector.Oracle(uniform(size=3)))
    speeds = {"4x4": plain, '4x4, `goal="spiral"`': spiral, "3x3, with the `Oracle`": oracle}
    table(["Uniform boards", "Steps a second"], [(k, short(v)) for k, v in speeds.items()])
    return verdict("another goal keeps 90% of the speed", spiral >= 0.9 * plain)


if __name__ == "__main__":
    sys.exit(not main())
