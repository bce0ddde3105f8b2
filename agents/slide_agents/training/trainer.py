"""One iteration of training, under any algorithm: collect a rollout, then learn from it."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents._utils.devices import has_bf16, require_room
from slide_agents._utils.hooks import UserCode, is_hook
from slide_agents._utils.messages import notice, spell
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.envs.batch_env import BatchEnv
from slide_agents.envs.episodes import Episodes
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.files.storage import prefixed, under
from slide_agents.settings.config import TrainConfig
from slide_agents.training.curriculum import Curriculum
from slide_agents.training.distributed import Distributed, spread_seed
from slide_agents.training.optimizer import Optimizer
from slide_env import Board
from slide_env.env.config import EnvConfig
from slide_env.rules import Shape

Figures: TypeAlias = dict[str, float]
"""Numbers for the log, by the name of their column."""


class Trainer:
    """What every algorithm needs. A subclass sets `envs`, and writes `collect` and `learn`.

    It owns its random state and leaves the global one alone, so resuming is exact. Under torchrun
    every process makes the same calls.
    """

    envs: BatchEnv | TorchVecEnv

    def __init__(
        self,
        config: TrainConfig,
        actor_critic: ActorCritic,
        distributed: Distributed,
        sampling_device: torch.device,
    ) -> None:
        self.config, self.actor_critic, self.distributed = config, actor_critic, distributed
        self.device = distributed.device
        self.steps = self.updates = 0
        self.last_test: Figures = {}
        self._check_memory()

        gains = self.device.type != "cpu" or actor_critic.spec.traits.bf16_on_cpu
        self._bf16 = gains and has_bf16(self.device)
        is_alone = distributed.world_size == 1
        self.optimizer = Optimizer(
            actor_critic.network, bool(config.muon_rate), config.weight_decay, is_alone, self._bf16
        )
        if actor_critic.factory and not self.optimizer.has_hidden_layers:
            unused = f"{spell('muon_rate')} and {spell('weight_decay')} have no effect"
            notice(f"{actor_critic.factory.label} has no hidden Linear or Conv2d, so {unused}")

        self._envs_seed, sampling_seed = spread_seed(config.seed, 1 + distributed.rank)
        self.generator = torch.Generator(sampling_device).manual_seed(sampling_seed)
        self.curriculum = Curriculum(config, self.env_for, distributed)
        self.networks = [actor_critic.for_size(env.shape) for env in self.curriculum.envs]
        """The network as it is built for each part of the mix."""

    def env_for(self, shape: Shape) -> EnvConfig:
        """The training env on one of the run's sizes."""
        config, spec = self.config, self.actor_critic.spec
        own = {"start_boards": config.start_boards, "max_steps": config.max_steps}
        if is_hook(config.curriculum) and config.exact_depth:
            own |= {"exact_depth": True, "scramble_depth": config.scramble_depth}
        kwargs = spec.env_kwargs | {"size": shape} | own
        if spec.sees_view and shape != spec.env.shape:  # of a goal, a view shows only the corner
            row, col = divmod(spec.env.goal.blank, spec.env.shape[1])
            goal = Board.goal(shape).tiles
            kwargs["goal"] = np.reshape(goal, shape)[:: 1 if row else -1, :: 1 if col else -1]
        return EnvConfig(**kwargs)

    def batch_env(self, count: int, device: torch.device) -> BatchEnv:
        """`count` boards on the CPU, shared evenly by the sizes, with tensors on `device`."""
        config, envs = self.config, self.curriculum.envs
        counts = map(len, np.array_split(np.arange(count), len(envs)))
        parts = [
            Episodes(env, own, config.easy_share, config.patience)
            for env, own in zip(envs, counts, strict=True)
        ]
        reward = UserCode("reward", config.reward) if is_hook(config.reward) else None
        return BatchEnv(parts, device, reward)

    def iterate(self, progress: float) -> Figures | None:
        """One iteration, with this share of the budget used. None stops the run."""
        curriculum = self.curriculum
        curriculum.before_rollout(self.steps, progress)
        self.envs.follow(curriculum.envs)
        if self.steps == 0:  # the first boards, too, have the depth that the curriculum chose
            self._reset_envs(self._envs_seed)
        share = curriculum.restart_share
        curriculum.restarted = self.envs.restart(share) if share else np.zeros((), np.bool_)
        with self._seeding_own_network():
            goes_on = self.collect(progress)
            self.envs.follow(curriculum.envs)  # now, so that a checkpoint's boards fit its stage
            if not goes_on:
                return None
            for network in self.networks:
                network.train()
            figures = self.learn(progress)
            for network in self.networks:
                network.eval()
        if not all(map(math.isfinite, figures.values())):
            own = self.actor_critic.factory
            whose = f", in training the {own.label}" if own else ""
            loss = figures["train/loss"]
            raise FloatingPointError(f"the loss became {loss} at step {self.steps:,}{whose}")
        return self.curriculum.figures | figures

    def collect(self, progress: float) -> bool:
        """Play a rollout, add to `steps`, and call `end_rollout`. False stops the run."""
        raise NotImplementedError

    def end_rollout(self, lengths: NDArray[Any], solved: NDArray[np.bool_]) -> None:
        """Give up the stuck episodes, and count all that ended: see `Curriculum.record`."""
        lengths[-1] += self.envs.renew()
        self.curriculum.record(lengths, solved)

    def learn(self, progress: float) -> Figures:
        """Learn from that rollout. `progress` is the share of the budget that is used."""
        raise NotImplementedError

    @contextlib.contextmanager
    def running(self, logger: Logger) -> Iterator[None]:
        """Surrounds all the calls of `iterate`."""
        yield
        if (stage := self.curriculum.stage) and self.distributed.is_main and not self.config.quiet:
            notice(f"the curriculum is unfinished: it has reached {stage}")

    def forward(self, inputs: Tensor, network: ActorCritic | None = None) -> tuple[Tensor, Tensor]:
        """The logits and values of the network, or of its form for another size."""
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            return (network or self.actor_critic).outputs(inputs)

    def minibatches(self, size: int, epochs: int, n_envs: int | None = None) -> Iterator[Tensor]:
        """Shuffled rows of the rollout. A CUDA graph needs one size, so a remainder is left out."""
        total = self.config.n_steps * (n_envs or self.config.n_envs)
        for _ in range(epochs):
            order = torch.randperm(total, generator=self.generator, device=self.generator.device)
            yield from order.split(size)[: total // size]

    def state_dict(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """All that the next iteration depends on, except the network: tensors, and plain values."""
        own = {"generator": self.generator.get_state()} | prefixed("boards", self.envs.state_dict())
        tensors = prefixed("optimizer", self.optimizer.state_dict())
        tensors |= prefixed("members", {k: self.distributed.all_gather(t) for k, t in own.items()})
        world = [self.device.type, self.distributed.world_size]
        curriculum = self.curriculum.state_dict()
        return tensors, {"updates": self.updates, "curriculum": curriculum, "world": world}

    def load_state_dict(self, tensors: dict[str, Tensor], values: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(under("optimizer", tensors))
        self.updates = int(values["updates"])
        self.curriculum.load_state_dict(values["curriculum"])
        self.envs.follow(self.curriculum.envs)

        rank, members = self.distributed.rank, under("members", tensors)
        is_same_world = values["world"] == [self.device.type, self.distributed.world_size]
        if is_same_world and under("boards", members).keys() == self.envs.state_dict().keys():
            own = {name: tensor[rank].clone() for name, tensor in members.items()}
            self.generator.set_state(own["generator"])
            self.envs.load_state_dict(under("boards", own))
        else:  # the stored boards and random state belong to another kind of machine
            envs_seed, sampling_seed = spread_seed(self.config.seed, 1 + rank, self.steps)
            self._reset_envs(envs_seed)
            self.generator.manual_seed(sampling_seed)

    def _reset_envs(self, seed: int) -> None:
        self.envs.reset(seed)
        self.curriculum.count_from_reset()

    @contextlib.contextmanager
    def _seeding_own_network(self) -> Iterator[None]:
        """A user's network may draw from torch's global generator, as dropout does."""
        is_own = self.actor_critic.factory is not None
        with torch.random.fork_rng(devices=[], enabled=is_own):
            if is_own:
                seeds = spread_seed(self.config.seed, 1 + self.distributed.rank, self.steps, 0)
                torch.default_generator.manual_seed(seeds[0])
            yield

    def _check_memory(self) -> None:
        config, spec, device = self.config, self.actor_critic.spec, self.device
        (width, hidden, blocks), frame = spec.layers, math.prod(spec.frame)
        one_hot = spec.env.cells**2 if device.type == "cuda" else 0
        frame *= 4 if spec.sees_view else 1  # it is float32
        # The bytes that one board takes: in a layer, as the network's input, and in the rollout.
        layer, inputs, sample = 8 * (width + 2 * hidden), 24 * frame + 4 * one_hot, frame + 84
        require_room(device, "the network's parameters", spec.weight_count, 32)
        require_room(device, "batch_size", config.batch_size, layer * (blocks + 1) + inputs)
        require_room(device, "n_steps", config.n_steps, sample)
        per_env = config.n_steps * sample + layer + inputs + 150 * spec.env.cells
        require_room(device, "n_envs", config.n_envs, per_env)
