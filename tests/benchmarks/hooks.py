"""What hooks, callbacks and a shared machine cost: python tests/benchmarks/hooks.py"""

import csv
import multiprocessing
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import heading, verdict

from slide_agents import train

sys.path.append(str(Path(__file__).parents[1]))
HOOKS = {
    "network": "own_code:Ours",
    "reward": "own_code:manhattan",
    "curriculum": "own_code:stages",
}


def speed(options):
    """The median steps a second of a 20-second run."""
    with tempfile.TemporaryDirectory() as folder:
        train(**options, minutes=1 / 3, out=folder, device="cpu", quiet=True)
        with Path(folder, "progress.csv").open() as file:
            return statistics.median(float(row["time/fps"]) for row in csv.DictReader(file))


def keep_going(names, _):
    return True


def at_once(*runs):
    with ProcessPoolExecutor(len(runs), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(speed, runs))


def main():
    heading("Training speed of the mlp on 3x3, the best of three turns each")
    variants = {
        "built in": {"network": "mlp"},
        "a user's copies of all three": HOOKS | {"fold": True},
        "built in, with a callback": {"network": "mlp", "callback": keep_going},
    }
    turns = [[speed(options) for options in variants.values()] for _ in range(3)]
    speeds = list(map(max, zip(*turns, strict=True)))
    for name, own in zip(variants, speeds, strict=True):
        print(f"{name}: {own:,.0f} steps/s, {own / speeds[0]:.0%}", flush=True)
    holds = verdict("hooks keep 70% of the speed", speeds[1] >= 0.7 * speeds[0])

    [alone], pair = at_once(four := {"size": 4, "network": "mlp"}), at_once(four, four)
    shares = " and ".join(f"{own / alone:.0%}" for own in pair)
    print(f"A 4x4 run: {alone:,.0f} steps/s alone, and {shares} of that beside another")
    return verdict("each of two runs gets about half", min(pair) >= 0.4 * alone) and holds


if __name__ == "__main__":
    sys.exit(not main())
