"""The default run beside stock MaskablePPO: python tests/benchmarks/training.py [SEED ...]"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from measuring import heading, verdict
from sb3_contrib import MaskablePPO

from slide_agents import evaluate


def stock_speed(steps=10_240):
    model = MaskablePPO("MlpPolicy", gym.make("slide_env:SlidePuzzle-v0"), device="cpu").learn(1)
    began = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - began)


def default_run(seed, folder):
    command = [sys.executable, Path(__file__).parents[2] / "agents" / "train.py", "--quiet"]
    began = time.perf_counter()
    options = ["--seed", seed, "--out", folder, "--device", "cpu"]
    subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - began
    with (Path(folder) / "progress.csv").open() as file:
        *_, last = csv.DictReader(file)
    speed = float(last["time/total_timesteps"]) / float(last["time/time_elapsed"])
    return seconds, speed, evaluate(folder, "all").summary()


def main(seeds):
    heading("slide-puzzle train with no options, scored greedily on every 3x3 board")
    stock, holds = stock_speed(), True
    print(f"MaskablePPO with its defaults: {stock:,.0f} steps/s", flush=True)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            seconds, speed, score = default_run(seed, folder)
        print(
            f"seed {seed}: {seconds:.0f} s in all, {speed:,.0f} steps/s ({speed / stock:.0f}x), "
            f"{score['solved']:,} of {score['boards']:,} solved, ratio {score['ratio']:.4f}"
        )
        good = score["solved"] == score["boards"] and score["ratio"] <= 1.04
        holds &= verdict("all solved at 1.04 or less, in 60 s", good and seconds <= 60)
        holds &= verdict("100 times stock's speed", speed >= 100 * stock)
    return holds


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or ["0", "1", "2"]))
