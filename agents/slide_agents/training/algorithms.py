"""Each algorithm's trainer."""

from collections.abc import Callable

from slide_agents.settings import ppo, vi
from slide_agents.settings.algorithm import Algorithm
from slide_agents.training.ppo.trainer import PPO
from slide_agents.training.trainer import Trainer
from slide_agents.training.vi.local import LocalValueIteration
from slide_agents.training.vi.trainer import ValueIteration

TRAINERS: dict[Algorithm, Callable[..., Trainer]] = {
    ppo.PPO: PPO,
    vi.VI: ValueIteration,
    vi.LOCAL_VI: LocalValueIteration,
}
