"""The view's speeds, and what it learns: python tests/benchmarks/view.py [speed|ten|ties ...]"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from measuring import best_seconds, heading, short, table, verdict

from slide_agents import evaluate, train
from slide_agents.evaluation import standard_boards
from slide_agents.files import storage

PROTOTYPE = Path(__file__).resolve().parents[3] / "shared" / "prototype" / "view_ppo.py"
STARTS = {"observation": "view", "scramble_depth": "uniform"}


def steps_a_second(size, count):
    envs = gym.make_vec("SlidePuzzle-v0", count, size=size, **STARTS)
    env, actions = gym.make("SlidePuzzle-v0", size=size, **STARTS), np.arange(count) % 4
    step, action = (envs.step, actions) if count > 1 else (env.step, 0)
    envs.reset(seed=0), env.reset(seed=0)
    return 20 * count / best_seconds(lambda: [len(step(action ^ n % 4)) for n in range(20)], 15)


def trained(size, **options):
    """The agent, and the steps a second of its training."""
    with tempfile.TemporaryDirectory() as folder:
        agent = train(size, out=folder, quiet=True, **options)
        seconds = storage.read_metadata(Path(folder, storage.CHECKPOINT))["seconds"]
    return agent, agent.steps / seconds


def scores(agent, count):
    summary = evaluate(agent, standard_boards(agent.shape)[:count]).summary()
    return summary["solve_rate"], summary["mean_length"] or 0


def speed():
    speeds = {side: [steps_a_second(side, n) for n in (1, 1024)] for side in (4, 10, 15)}
    rows = [(f"{side}x{side}", *map(short, each)) for side, each in speeds.items()]
    table(["Uniform boards on the view", "One env, steps a second", "1,024 envs"], rows)

    # The prototype's own mix, at its full size from the first step.
    same = {"sizes": [6, 7, 8, 9], "grow": False, "steps": 1_500_000}
    same["test_boards"] = standard_boards(6)[:1]
    rates = {f"`--threads {n}`": trained(6, threads=n, **same)[1] for n in (1, 2)}
    table(["Training on 6x6 to 9x9", "Steps a second"], [(k, short(v)) for k, v in rates.items()])
    holds = verdict("a million 10x10 views a second", speeds[10][1] >= 1e6)
    if PROTOTYPE.exists():
        command = [sys.executable, "-B", PROTOTYPE, "steps=1.5e6", "level=9", "test=3", "shows=0"]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        theirs = 1.5e6 / float(re.search(r"END (\d+) s", output)[1])
        holds &= verdict(f"the prototype's {short(theirs)}", rates["`--threads 1`"] >= theirs)
    return holds


def ten():
    rows, holds = [], True
    for seed in range(3):
        agent = trained(10, minutes=4, seed=seed)[0]
        solved, moves = scores(agent, 200)
        rows.append((seed, short(agent.steps), f"{solved:.1%}", f"{moves:,.0f}"))
        holds &= verdict("95% of 10x10 in 1,270 moves", solved >= 0.95 and moves <= 1270)
    table(["Seed", "Steps in 4 minutes", "Solved", "Mean moves"], rows)
    return holds


def ties():
    rows = []
    for size in ("4x4", "3x6"):
        each = (trained(size, minutes=1, threads=1, network=n)[0] for n in ("relational", "view"))
        rows.append((size, *("{:.1%} in {:.1f}".format(*scores(agent, 1000)) for agent in each)))
    table(["A minute on one core", "`relational`", "`view`"], rows)
    return True


if __name__ == "__main__":
    heading("The view observation and its network")
    sys.exit(not all([globals()[name]() for name in sys.argv[1:] or ["speed", "ten", "ties"]]))  # noqa: C419
