"""What our trainers share: the envs, the curriculum, the optimizer and exact resuming."""

import contextlib
import math
from collections.abc import Iterator

import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents.devices import require_room
from slide_agents.envs.boards import Boards
from slide_agents.envs.sb3 import make_vec_env
from slide_agents.hooks import is_hook
from slide_agents.messages import notice, spell
from slide_agents.storage import prefixed, under
from slide_agents.training import cuda
from slide_agents.training.curriculum import Curriculum
from slide_agents.training.distributed import spread_seed
from slide_agents.training.optimizer import Optimizer
from slide_agents.training.trainer import Metrics, Setup, State


class BaseTrainer:
    """It owns its random state and leaves the global one alone, so resuming is exact.

    A subclass sets `boards`, and writes `iterate`.
    """

    boards: Boards
    restarted = 0
    """So many boards, the first ones, begin this rollout afresh. Their episodes are not counted."""

    def __init__(self, setup: Setup, generator_device: torch.device) -> None:
        self.config = config = setup.config
        self.actor_critic, self.distributed = setup.actor_critic, setup.distributed
        self.device = setup.distributed.device
        self._check_memory()
        self.steps = self.updates = 0
        network, is_alone = self.actor_critic.network, self.distributed.world_size == 1
        self.optimizer = Optimizer(network, bool(config.muon_rate), config.weight_decay, is_alone)
        if (own := self.actor_critic.factory) and not self.optimizer.has_hidden_layers:
            idle = f"{spell('muon_rate')} and {spell('weight_decay')}"
            notice(f"{own.label} has no hidden Linear or Conv2d, so {idle} have no effect")

        self._boards_seed, own_seed = spread_seed(config.seed, 1 + self.distributed.rank)
        self.generator = torch.Generator(generator_device).manual_seed(own_seed)
        env_kwargs = self.actor_critic.spec.env_kwargs.copy()
        if is_hook(config.curriculum) and config.exact_depth:
            env_kwargs |= {"exact_depth": True, "scramble_depth": config.scramble_depth}
        self.env = make_vec_env(config.n_envs, **env_kwargs, start_boards=setup.start_boards)
        self.curriculum = Curriculum(config, self.env.config)
        self._bf16 = cuda.has_bf16(self.device)

    @contextlib.contextmanager
    def running(self, logger: Logger) -> Iterator[None]:
        yield
        if self.curriculum.stage and self.distributed.is_main and not self.config.quiet:
            depth = self.curriculum.stage
            notice(f"the curriculum is unfinished: the agent has met walks of up to {depth} moves")

    def step(self, progress: float) -> Metrics | None:
        self.curriculum.before_rollout(self.steps, progress)
        if not self.steps:  # the first boards, too, are of the depth that the user has chosen
            self.boards.reset(self._boards_seed)
        # Whole episodes spend most of their steps on the few boards near the goal.
        is_uniform = self.config.start_boards is None and not self.env.config.starts.high
        self.restarted = int(self.config.restart_share * self.config.n_envs) * is_uniform
        if self.restarted:
            self.boards.restart(self.restarted)
        with self._seeded():
            return self.iterate(progress)

    def iterate(self, progress: float) -> Metrics | None:
        """Collect a rollout and learn from it."""
        raise NotImplementedError

    def _forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            return self.actor_critic.outputs(inputs)

    def _minibatches(self, size: int, epochs: int) -> Iterator[Tensor]:
        """Shuffled rows. Batches keep one size for CUDA's sake, so a remainder is left out."""
        total = self.config.n_steps * self.config.n_envs
        for _ in range(epochs):
            order = torch.randperm(total, generator=self.generator, device=self.generator.device)
            yield from order.split(size)[: total // size]

    def _require_finite(self, terms: dict[str, float]) -> None:
        if not all(map(math.isfinite, terms.values())):
            own = self.actor_critic.factory
            whose = f" in training the {own.label}" if own else ""
            raise FloatingPointError(
                f"the loss became {terms['loss']} at step {self.steps:,}{whose}"
            )

    @contextlib.contextmanager
    def _seeded(self) -> Iterator[None]:
        """A user's network may draw from torch's global generator, as dropout does."""
        own = self.actor_critic.factory is not None
        with torch.random.fork_rng(devices=[], enabled=own):
            if own:
                seeds = spread_seed(self.config.seed, 1 + self.distributed.rank, self.steps, 0)
                torch.default_generator.manual_seed(seeds[0])
            yield

    def _check_memory(self) -> None:
        config, spec, device = self.config, self.actor_critic.spec, self.device
        (width, hidden, blocks), frame = spec.layers, math.prod(spec.frame)
        one_hot = spec.env.cells**2 if device.type == "cuda" else 0
        layer, inputs, sample = 8 * (width + 2 * hidden), 24 * frame + 4 * one_hot, 2 * frame + 84
        require_room(device, "the network's parameters", spec.weight_count, 32)
        require_room(device, "batch_size", config.batch_size, layer * (blocks + 1) + inputs)
        require_room(device, "n_steps", config.n_steps, sample)
        per_env = config.n_steps * sample + layer + inputs + 150 * spec.env.cells
        require_room(device, "n_envs", config.n_envs, per_env)

    def _world(self) -> list[str | int]:
        return [self.device.type, self.distributed.world_size]

    def state_dict(self) -> State:
        own = {"generator": self.generator.get_state()}
        own |= prefixed("boards", self.boards.state_dict())
        tensors = prefixed("optimizer", self.optimizer.state_dict())
        tensors |= prefixed("members", {k: self.distributed.all_gather(t) for k, t in own.items()})
        curriculum = self.curriculum.state_dict()
        return tensors, {"updates": self.updates, "curriculum": curriculum, "world": self._world()}

    def load_state_dict(self, state: State) -> None:
        (tensors, metadata), rank = state, self.distributed.rank
        self.optimizer.load_state_dict(under("optimizer", tensors))
        self.updates = int(metadata["updates"])
        self.curriculum.load_state_dict(metadata["curriculum"])
        members = under("members", tensors)
        same_boards = under("boards", members).keys() == self.boards.state_dict().keys()
        if metadata["world"] == self._world() and same_boards:
            own = {name: tensor[rank].clone() for name, tensor in members.items()}
            self.generator.set_state(own["generator"])
            self.boards.load_state_dict(under("boards", own))
        else:  # the boards in play and the random state belong to another kind of setup
            seeds = spread_seed(self.config.seed, 1 + rank, self.steps)
            self.boards.reset(seeds[0])
            self.generator.manual_seed(seeds[1])
