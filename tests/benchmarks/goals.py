"""What goals cost: python tests/benchmarks/goals.py [ROUNDS]

Each env plays the same random actions on 4x4, resets included, in a process of its own. They take
short turns, so that all meet the same load. A ratio is the median of those of single rounds.
"""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import deque
from pathlib import Path

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, verdict

ROOT = Path(__file__).resolve().parents[2]
RELEASE, ROUNDS, ENVS = "3e92f8d", 100, 4096
STEPS = {"single": 10_000, "vector": 260 * ENVS}  # in one turn, which holds whole episodes


def single_turn(**arguments):
    env = gym.make("slide_env:SlidePuzzle-4x4-v0", **arguments)
    actions = np.random.default_rng(0).integers(4, size=STEPS["single"]).tolist()

    def play():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return play


def vector_turn(**arguments):
    envs = gym.make_vec("slide_env:SlidePuzzle-4x4-v0", ENVS, **arguments)
    actions = np.random.default_rng(0).integers(4, size=(STEPS["vector"] // ENVS, ENVS))

    def play():
        envs.reset(seed=0)
        for row in actions:
            envs.step(row)

    return play


def serve(source, *goal):
    """Time a turn of the env that each line of input names."""
    sys.path.insert(0, source)
    import slide_env

    assert Path(slide_env.__file__).is_relative_to(source), slide_env.__file__
    arguments = {"goal": goal[0]} if goal else {}
    makers, turns = {"single": single_turn, "vector": vector_turn}, deque(maxlen=3)
    for line in sys.stdin:
        # Where an env's arrays lie is worth a few percent, so each turn has a new env elsewhere.
        turns.append(makers[line.strip()](**arguments))
        wall, cpu = time.perf_counter(), time.process_time()
        turns[-1]()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(min(wall, cpu) or wall, flush=True)  # as in best_seconds


def seconds_of_turns(rounds):
    """`[env][case]`: the time of each round."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "slide_env"], cwd=ROOT)
    with contextlib.ExitStack() as stack:
        released = stack.enter_context(tempfile.TemporaryDirectory())
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(released, filter="data")
        cases = {RELEASE: [released], "default": [ROOT], "spiral": [ROOT, "spiral"]}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        env = os.environ | {"PYTHONHASHSEED": "0"}
        workers = {
            case: stack.enter_context(
                subprocess.Popen([sys.executable, __file__, "serve", *rest], env=env, **pipes)
            )
            for case, rest in cases.items()
        }
        seconds = {kind: {case: [] for case in cases} for kind in STEPS}
        for kind in STEPS:
            for number in range(1 + rounds):
                for case in list(cases)[:: 1 if number % 2 else -1]:
                    print(kind, file=workers[case].stdin, flush=True)
                    taken = float(workers[case].stdout.readline())
                    if number:  # the first compiles
                        seconds[kind][case].append(taken)
    return seconds


def compare_envs(rounds):
    for kind, seconds in seconds_of_turns(rounds).items():
        for case, times in seconds.items():
            print(f"{kind:<8}{case:<10}{STEPS[kind] / statistics.median(times):>14,.0f} steps/s")
        for case, base, slack in (("default", RELEASE, 0.03), ("spiral", "default", 0.1)):
            ratio = np.median(np.divide(seconds[base], seconds[case]))
            claim = f"{kind}, {case} goal within {slack:.0%} of {base}: {ratio:.3f}x"
            yield verdict(claim, ratio >= 1 - slack)


def time_oracle():
    from slide_env.wrappers.vector import Oracle

    envs = Oracle(gym.make_vec("SlidePuzzle-3x3-v0", ENVS))
    actions = np.random.default_rng(0).integers(4, size=(110, ENVS))
    envs.reset(seed=0)

    def play():
        for row in actions:
            envs.step(row)

    rate = actions.size / best_seconds(play)
    return verdict(f"the batched Oracle on 3x3 at 3M steps/s: {rate:,.0f}", rate >= 3e6)


def time_solver():
    from slide_env import solve_many

    boards = gym.make_vec("SlidePuzzle-4x4-v0", 101, goal="spiral").reset(seed=0)[0]
    solve_many(boards[:1], goal="spiral")  # builds or loads the tables
    started = time.perf_counter()
    solutions = solve_many(boards[1:], goal="spiral")
    seconds = time.perf_counter() - started
    claim = f"100 uniform 4x4 boards solved optimally for the spiral in 5 s: {seconds:.2f} s"
    return verdict(claim, seconds <= 5 and all(solution.optimal for solution in solutions))


def main(rounds=ROUNDS):
    heading(f"Goals: one env, and {ENVS:,} in a batch")
    return all([*compare_envs(int(rounds)), time_oracle(), time_solver()])


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve(*sys.argv[2:])
    else:
        sys.exit(not main(*sys.argv[1:]))
