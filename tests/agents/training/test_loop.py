"""The loop drives any `Trainer`."""

import contextlib
import sys
from types import SimpleNamespace

import pytest
import torch
from tiny import log_of, press_ctrl_c, quick, weights_of

from slide_agents import train
from slide_agents.training import loop
from slide_agents.training.trainer import Metrics

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


class Counting:
    """Adds 1, 2, 3, ... to a bias. Its first iteration takes an hour, and the others a second."""

    clock = 0

    def __init__(self, setup):
        self.steps, self.count, self.is_warm = 0, 0, False
        self.bias, self.stop_at = setup.actor_critic.network.head.bias, setup.config.seed

    def running(self, logger):
        return contextlib.nullcontext()

    @torch.no_grad()
    def step(self, progress):
        Counting.clock += 1 if self.is_warm else 3600
        self.steps, self.count, self.is_warm = self.steps + 10, self.count + 1, True
        self.bias += self.count
        if self.count == self.stop_at:
            press_ctrl_c(None)
        return Metrics(2, 1, 6, 0, {"train/count": self.count}, {})

    def state_dict(self):
        return {}, {"count": self.count}

    def load_state_dict(self, state):
        self.count = state[1]["count"]


@pytest.fixture(autouse=True)
def _another_algorithm(monkeypatch):
    algorithm = SimpleNamespace(Trainer=Counting)
    monkeypatch.setitem(sys.modules, "slide_agents.training.ppo", algorithm)
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: Counting.clock))


def test_another_trainer_is_budgeted_logged_stopped_and_resumed():
    with pytest.raises(KeyboardInterrupt):
        quick(out="run", steps=50, seed=2)
    assert train(out="run", resume=True).model.num_timesteps == 50
    assert set(weights_of("run")["head.bias"].tolist()) == {15}
    rows = log_of("run")
    assert [float(row["train/count"]) for row in rows] == [1, 2, 3, 4, 5]
    assert {(row["rollout/success_rate"], row["rollout/ep_len_mean"]) for row in rows} == {
        ("0.5", "3.0")
    }


def test_compiling_is_not_counted_in_the_minutes():
    assert quick(steps=None, minutes=0.1).model.num_timesteps == 70
