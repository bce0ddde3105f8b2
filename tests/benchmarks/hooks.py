"""What hooks, callbacks and a shared machine cost: python tests/benchmarks/hooks.py"""

import csv
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import heading, short, table, verdict

from slide_agents import train

sys.path.append(str(Path(__file__).parents[1]))
SECONDS = 8
HOOKS = {
    "network": "own_code:Ours",
    "reward": "own_code:manhattan",
    "curriculum": "own_code:stages",
    "fold": True,
}


def speed(options):
    """The steps a second of a short run, from its first row on, since that one compiles."""
    with tempfile.TemporaryDirectory() as folder:
        train(**options, minutes=SECONDS / 60, out=folder, device="cpu", quiet=True)
        with Path(folder, "progress.csv").open() as file:
            first, *_, last = csv.DictReader(file)
    steps, seconds = (
        float(last[column]) - float(first[column])
        for column in ("time/total_timesteps", "time/time_elapsed")
    )
    return steps / seconds


def keep_going(local_names, global_names):
    return True


def rows_of(speeds):
    first = next(iter(speeds.values()))
    return [(name, short(own), f"{own / first:.0%}") for name, own in speeds.items()]


def main():
    heading(f"The speed of training the mlp for {SECONDS} s")
    built_in = speed({"network": "mlp"})
    hooked = speed(HOOKS)
    speeds = {
        "Built in": built_in,
        "A user's copies of the network, reward and curriculum": hooked,
        "Built in, with a callback": speed({"network": "mlp", "callback": keep_going}),
    }
    table(["3x3 run", "Steps a second", "Share of the first row"], rows_of(speeds))

    four = {"size": 4, "network": "mlp"}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        pair = list(pool.map(speed, [four, four]))
        alone = pool.submit(speed, four).result()
    speeds = {"Alone": alone, "The slower of two at once": min(pair)}
    table(["4x4 run", "Steps a second", "Share of the first row"], rows_of(speeds))
    holds = verdict("hooks keep 70% of the speed", hooked >= 0.7 * built_in)
    return verdict("each of two runs gets about half", min(pair) >= 0.4 * alone) and holds


if __name__ == "__main__":
    sys.exit(not main())
