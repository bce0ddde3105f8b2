"""4,096 4x4 envs, beside Jumanji on the CPU: python tests/benchmarks/vector_env.py

Random actions, walks of 80 moves, 200-step episodes, one call a step. Our figures include
resets. Jumanji is jitted and vmapped, once with no resets at all and once with its autoreset.
"""

import json
import os
import sys
from functools import partial

import numpy as np
from measuring import best_in_turns, best_seconds, heading, peer_python, short, table, verdict

PEER = "jumanji==1.1.2"
ENVS, DEPTH, EPISODE, TURNS, TARGET = 4096, 80, 200, 2, 3


def random_actions(steps):
    return np.random.default_rng(0).integers(4, size=(steps, ENVS))


def ours(mode):
    import gymnasium as gym

    arguments = {"size": 4, "scramble_depth": DEPTH, "max_steps": EPISODE}
    envs = gym.make_vec("slide_env:SlidePuzzle-v0", ENVS, autoreset_mode=mode, **arguments)
    envs.reset(seed=0)
    actions = list(random_actions(2 * (EPISODE + 1)))

    def play():
        for row in actions:
            envs.step(row)

    return ENVS * len(actions) / best_seconds(play, rounds=15)


def jumanji(autoreset):
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    from jumanji.environments import SlidingTilePuzzle
    from jumanji.environments.logic.sliding_tile_puzzle.generator import RandomWalkGenerator
    from jumanji.wrappers import AutoResetWrapper

    env = SlidingTilePuzzle(RandomWalkGenerator(4, DEPTH), time_limit=EPISODE)
    env = AutoResetWrapper(env) if autoreset else env
    start, _ = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), ENVS))
    step = jax.jit(jax.vmap(env.step))
    # Under vmap its autoreset scrambles every board at every step, so a few steps tell its speed.
    actions = [jax.numpy.asarray(row) for row in random_actions(10 if autoreset else EPISODE)]

    def play():
        state = start
        for row in actions:
            state, timestep = step(state, row)
        jax.block_until_ready((state, timestep))

    return ENVS * len(actions) / best_seconds(play, rounds=3 if autoreset else 10)


BASELINE = "Jumanji 1.1.2, with no resets"
CASES = {
    BASELINE: partial(jumanji, False),
    "Jumanji 1.1.2, with its autoreset": partial(jumanji, True),
    "slide-env, next-step autoreset": partial(ours, "NextStep"),
    "slide-env, same-step autoreset": partial(ours, "SameStep"),
}


def main():
    heading(f"{ENVS:,} 4x4 envs, depth {DEPTH}, {EPISODE}-step episodes")
    peer = peer_python("jumanji", PEER, "dm-tree")
    pythons = {case: peer if case.startswith("Jumanji") else sys.executable for case in CASES}
    rates = best_in_turns(__file__, pythons, TURNS)
    rows = [(case, short(rate), f"{rate / rates[BASELINE]:.2f}") for case, rate in rates.items()]
    table([f"{ENVS:,} envs", "Steps a second", "Times the first row"], rows)
    slowest = min(rate for case, rate in rates.items() if case.startswith("slide-env"))
    return verdict(f"{TARGET}x the peer with no resets", slowest >= TARGET * rates[BASELINE])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(CASES[sys.argv[1]]()))
    else:
        sys.exit(not main())
