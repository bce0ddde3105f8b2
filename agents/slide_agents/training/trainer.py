"""The learning algorithms. Each is a package here with a class `Trainer`, named in `ALGORITHMS`."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, NamedTuple, Protocol, TypeAlias

from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents.networks.actor_critic import ActorCritic
from slide_agents.training.config import TrainConfig
from slide_agents.training.distributed import Distributed
from slide_env.rules import Tiles

State: TypeAlias = tuple[dict[str, Tensor], dict[str, Any]]
"""Tensors, and values that JSON can hold."""


class Setup(NamedTuple):
    """What a trainer is handed. The run builds, loads and saves the network."""

    config: TrainConfig
    actor_critic: ActorCritic
    distributed: Distributed
    start_boards: Tiles | None = None
    callback: Any = None


class Metrics(NamedTuple):
    """What one iteration did. A row of the log covers several."""

    episodes: int
    solved: int
    moves: int
    """The sum of the ended episodes' lengths."""
    depth: int
    """The longest scramble that was dealt, or 0 for uniform or given boards."""
    averaged: dict[str, float]
    latest: dict[str, float]


class Trainer(Protocol):
    """Under torchrun every process makes the same calls, and must get the same results."""

    steps: int
    """Env steps so far, over all the processes. The run sets it on resuming."""

    def __init__(self, setup: Setup) -> None: ...

    def running(self, logger: Logger) -> AbstractContextManager[None]:
        """Surrounds the calls of `step`."""

    def step(self, progress: float) -> Metrics | None:
        """One iteration, with this share of the budget used. None stops the run."""

    def state_dict(self) -> State:
        """All that the next `step` depends on, except the network."""

    def load_state_dict(self, state: State) -> None: ...


def make_trainer(setup: Setup) -> Trainer:
    trainer: Trainer = import_module(f"{__package__}.{setup.config.algo}").Trainer(setup)
    return trainer
