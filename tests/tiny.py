"""Runs and trainers that are small enough for tests."""

import csv

import numpy as np
import torch

from slide_agents import storage
from slide_agents.training.ppo import BatchedPPO
from slide_agents.training.settings import checked, resolve
from slide_agents.training.team import Team
from slide_env import scrambling
from slide_env.rng import SplitMix64

TINY = {
    "size": "2x3",
    "n_envs": 16,
    "n_steps": 8,
    "batch_size": 64,
    "width": 16,
    "hidden": 16,
    "threads": 1,
    "device": "cpu",
}
ROLLOUT = TINY["n_envs"] * TINY["n_steps"]
TINY_FLAGS = [word for k, v in TINY.items() for word in (f"--{k.replace('_', '-')}", str(v))]


def trainer(device="cpu", **options):
    settings = resolve(checked(TINY | options), on_gpu=False)
    return BatchedPPO(settings, Team(torch.device(device)))


def iterate(model, times=1):
    for _ in range(times):
        model.collect_rollouts(model.env, model._init_callback(None))
        model.train()
    return model


def weights_of(folder):
    return storage.under("network", storage.read_tensors(storage.locate(folder))[0])


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[k], other[k]) for k in one)


def log_of(folder):
    """The CSV's rows, without the columns that depend on the clock."""
    with (folder / "progress.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    clock = ("time/fps", "time/time_elapsed")
    return [{key: value for key, value in row.items() if key not in clock} for row in rows]


def uniform_tiles(shape, count, seed=7):
    stream = SplitMix64(seed)
    return np.array([scrambling.uniform(shape, stream) for _ in range(count)], np.uint8)
