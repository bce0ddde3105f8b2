"""The default run beside stock MaskablePPO: python tests/benchmarks/training.py [SEED ...]"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from measuring import heading, short, table, verdict
from sb3_contrib import MaskablePPO

from slide_agents import evaluate

TRAIN = [sys.executable, Path(__file__).parents[2] / "agents" / "train.py"]


def stock_speed(steps=4096):
    model = MaskablePPO("MlpPolicy", gym.make("slide_env:SlidePuzzle-v0"), device="cpu").learn(1)
    began = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - began)


def row_of(options):
    """A run's row in the table, its steps a second, and its score."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*TRAIN, *options.split(), "--out", folder, "--device", "cpu", "--quiet"]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - began
        with Path(folder, "progress.csv").open() as file:
            *_, last = csv.DictReader(file)
        speed = float(last["time/total_timesteps"]) / float(last["time/time_elapsed"])
        score = evaluate(folder, "all").summary()
    figures = f"{seconds:.0f} s", short(speed), f"{score['solved']:,}", f"{score['ratio']:.3f}"
    return (f"`slide-puzzle train {options}`", *figures), speed, score


def main(seeds):
    heading("slide-puzzle train with no options, scored greedily on every 3x3 board")
    stock, holds = stock_speed(), True
    rows = [("Stock `MaskablePPO`, with its defaults", "", short(stock), "", "")]
    for seed in seeds:
        row, speed, score = row_of(f"--seed {seed}")
        rows.append(row)
        good = score["solved"] == score["boards"] and score["ratio"] <= 1.04
        holds &= verdict("every board is solved, at a ratio of 1.04 or less", good)
        holds &= verdict("100 times stock's speed", speed >= 100 * stock)
    row, _, score = row_of("--recipe plain")
    rows.append(row)
    holds &= verdict("textbook PPO solves 99%", score["solve_rate"] >= 0.99)
    table(["Trainer", "Whole command", "Steps a second", "Boards solved", "Ratio"], rows)
    return holds


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or ["0"]))
