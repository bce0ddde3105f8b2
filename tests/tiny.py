"""Runs and trainers that are small enough for tests."""

import csv
import json
import signal
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from slide_agents import Agent, TrainConfig, train
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.files import storage
from slide_agents.runs.greedy_test import GreedyTest
from slide_agents.settings.agent_spec import spec_of
from slide_agents.settings.config import algorithm_of
from slide_agents.training.algorithms import TRAINERS
from slide_agents.training.distributed import Distributed, spread_seed
from slide_env import scrambling
from slide_env.goals import as_goal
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


class SmallTest(GreedyTest):
    """Plays only a few of the default boards."""

    def __init__(self, spec, boards, image):
        super().__init__(spec, boards, image)
        if boards is None:
            self.boards = self.boards.take(slice(8 if spec.env.cells <= 10 else 2))


class At(BaseCallback):
    """Does something to the model once, in the middle of a rollout."""

    def __init__(self, rollouts, action):
        super().__init__()
        self.steps, self.action = rollouts * ROLLOUT + ROLLOUT // 2, action

    def _on_step(self):
        if self.num_timesteps == self.steps:
            self.action(self.model)
        return True


def crash(model):
    raise RuntimeError("the power went")


def press_ctrl_c(model):
    signal.raise_signal(signal.SIGINT)


def quick(**options):
    return train(**(TINY | {"steps": 4 * ROLLOUT, "quiet": True} | options))


def trainer(device="cpu", **options):
    config = TrainConfig(**TINY | options)
    actor_critic = ActorCritic(spec_of(config), seed=spread_seed(config.seed, 0)[0])
    kind = TRAINERS[algorithm_of(vars(config))]
    return kind(config, actor_critic.to(device), Distributed(torch.device(device)), None)


def agent_of(ppo):
    return Agent(ppo.actor_critic, ppo.steps)


def iterate(ppo, times=1, progress=0):
    for _ in range(times):
        ppo.iterate(progress)
    return ppo


def settings_in(folder):
    return json.loads(Path(folder, "config.json").read_text())["settings"]


def weights_of(folder):
    return storage.under("network", storage.read_tensors(storage.locate(folder))[0])


def same_weights(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[k], other[k]) for k in one)


def log_of(folder):
    """The CSV's rows, without the columns that depend on the clock."""
    with Path(folder, "progress.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    clock = ("time/fps", "time/time_elapsed")
    return [{key: value for key, value in row.items() if key not in clock} for row in rows]


def uniform_tiles(shape, count, seed=7):
    stream = SplitMix64(seed)
    return np.array(
        [scrambling.uniform(as_goal(None, shape), stream) for _ in range(count)], np.uint8
    )
