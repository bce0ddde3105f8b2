"""One 4x4 env through `gym.make`, beside `sliding-puzzles`: python tests/benchmarks/single_env.py

Both take the same random actions in 200-step episodes, with resets included.
"""

import json
import sys

import gymnasium as gym
import numpy as np
from measuring import best_in_turns, best_seconds, heading, short, table, verdict

THEIRS = "`sliding-puzzles` 0.9.3"
STEPS, TURNS, TARGET = 20_000, 3, 5
CASES = {
    THEIRS: ("sliding_puzzles:SlidingPuzzles-v0", {"w": 4, "variation": "raw"}),
    "slide-env, uniform boards": ("slide_env:SlidePuzzle-4x4-v0", {}),
    "slide-env, scramble depth 80": ("slide_env:SlidePuzzle-v0", {"size": 4, "scramble_depth": 80}),
}


def steps_per_second(case):
    env_id, arguments = CASES[case]
    env = gym.make(env_id, max_steps=200, disable_env_checker=True, **arguments)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(4, size=STEPS).tolist()

    def play():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return STEPS / best_seconds(play)


def main():
    heading("One 4x4 env through gym.make, resets included")
    pythons = dict.fromkeys(CASES, sys.executable)
    rates = best_in_turns(__file__, pythons, TURNS)
    rows = [(case, short(rate), f"{rate / rates[THEIRS]:.1f}") for case, rate in rates.items()]
    table(["One env", "Steps a second", "Times the first row"], rows)
    peer = rates.pop(THEIRS)
    return verdict(f"{TARGET}x the peer", min(rates.values()) >= TARGET * peer)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(steps_per_second(sys.argv[1])))
    else:
        sys.exit(not main())
