"""The loop drives any `Trainer`."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tiny import log_of, press_ctrl_c, quick, weights_of

from slide_agents import train
from slide_agents.runs import loop
from slide_agents.settings import ppo
from slide_agents.training.algorithms import TRAINERS
from slide_agents.training.trainer import Trainer

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


class Counting(Trainer):
    """Adds 1, 2, 3, ... to a bias. Its first iteration takes an hour, and the others a second."""

    clock = 0

    def __init__(self, config, actor_critic, distributed, callback):
        super().__init__(config, actor_critic, distributed, torch.device("cpu"))
        self.envs = self.batch_env(config.n_envs, self.device)
        self.is_warm = False

    def collect(self, progress):
        Counting.clock += 1 if self.is_warm else 3600
        self.steps, self.is_warm = self.steps + 10, True
        self.end_rollout(np.zeros((1, 16), int), np.zeros((1, 16), bool))
        return True

    @torch.no_grad()
    def learn(self, progress):
        self.updates += 1
        self.actor_critic.network.head.bias += self.updates
        if self.updates == self.config.seed:
            press_ctrl_c(None)
        return {"train/count": self.updates}


@pytest.fixture(autouse=True)
def _another_algorithm(monkeypatch):
    monkeypatch.setitem(TRAINERS, ppo.PPO, Counting)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: Counting.clock))


def test_another_trainer_is_budgeted_logged_tested_stopped_and_resumed(with_learning_curves):
    with pytest.raises(KeyboardInterrupt):
        quick(out="run", steps=50, seed=2)
    assert train(out="run", resume=True).steps == 50
    assert set(weights_of("run")["head.bias"].tolist()) == {15}
    assert [float(row["train/count"]) for row in log_of("run")] == [1, 2, 3, 4, 5]
    assert all(row["test/solve_rate"] for row in log_of("run"))


def test_compiling_is_not_counted_in_the_minutes():
    assert quick(steps=None, minutes=0.1).steps == 70
