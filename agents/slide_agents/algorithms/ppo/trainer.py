"""The trainer: collect a rollout, then learn from it, on the CPU or on CUDA."""

import contextlib
import math
from collections.abc import Iterator

import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents import cuda
from slide_agents.actor_critic import mask_logits
from slide_agents.algorithms import Metrics, Setup, State
from slide_agents.algorithms.curriculum import Curriculum
from slide_agents.algorithms.distributed import spread_seed
from slide_agents.algorithms.optimizer import Optimizer
from slide_agents.algorithms.ppo.callbacks import Callbacks
from slide_agents.algorithms.ppo.objective import LOSS_TERMS, Hyperparameters, Samples, ppo_loss
from slide_agents.algorithms.ppo.rollout import Rollout
from slide_agents.devices import require_room
from slide_agents.envs.boards import Boards, NumpyVecEnv
from slide_agents.envs.sb3 import make_vec_env
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.hooks import UserCode, is_hook
from slide_agents.messages import notice, spell
from slide_agents.storage import prefixed, under


class PPO:
    """It owns its random state and leaves the global one alone, so resuming is exact."""

    def __init__(self, setup: Setup) -> None:
        self.config = config = setup.config
        self.actor_critic, self.distributed = setup.actor_critic, setup.distributed
        self.device = device = setup.distributed.device
        spec, watched = self.actor_critic.spec, setup.callback is not None
        self._check_memory()
        self.steps = self.updates = 0
        self.hyper = Hyperparameters._make(getattr(config, n) for n in Hyperparameters._fields)
        network = self.actor_critic.network
        self.optimizer = Optimizer(network, bool(config.muon_rate), config.weight_decay)
        if (own := self.actor_critic.factory) and not self.optimizer.has_hidden_layers:
            idle = f"{spell('muon_rate')} and {spell('weight_decay')}"
            notice(f"{own.label} has no hidden Linear or Conv2d, so {idle} have no effect")
        self.rollout = Rollout(config.n_steps, config.n_envs, spec.frame, device)

        self._boards_seed, own_seed = spread_seed(config.seed, 1 + self.distributed.rank)
        self.generator = torch.Generator(device).manual_seed(own_seed)
        env_kwargs = spec.env_kwargs.copy()
        if is_hook(config.curriculum) and config.exact_depth:
            env_kwargs |= {"exact_depth": True, "scramble_depth": config.scramble_depth}
        self.env = make_vec_env(config.n_envs, **env_kwargs, start_boards=setup.start_boards)
        self.curriculum = Curriculum(config, self.env.config)
        reward = UserCode("reward", config.reward) if is_hook(config.reward) else None
        in_numpy = NumpyVecEnv(self.env, device, reward, watched)
        self.boards: Boards = in_numpy
        # Frames, rewards and callbacks need each step in NumPy.
        if device.type == "cuda" and not (spec.sees_pixels or reward or watched):
            self.boards = TorchVecEnv(self.env.config, config.n_envs, device, config.compile)
        self.boards.reset(self._boards_seed)
        self.callbacks = (
            Callbacks(setup, in_numpy, self.curriculum, self.optimizer) if watched else None
        )

        self._bf16 = cuda.has_bf16(device)
        self._bonuses = torch.zeros(2, device=device)
        fast = config.compile
        self._fast_act = cuda.graphed(cuda.compiled(self._act, device, fast), device, fast)
        fast &= not watched  # compiled code would miss a callback's changes to `hyper`
        self._fast_loss = cuda.compiled(self.loss, device, fast)
        # A graph can hold neither an exchange between processes nor a decision.
        fast &= self.distributed.world_size == 1 and config.target_kl is None
        self._fast_update = cuda.graphed(self._update, device, fast)

    @contextlib.contextmanager
    def running(self, logger: Logger) -> Iterator[None]:
        if self.callbacks:
            self.callbacks.on_training_start(logger, self.steps, self.updates)
        yield
        if self.callbacks:
            self.callbacks.on_training_end()
        if self.curriculum.stage and self.distributed.is_main and not self.config.quiet:
            depth = self.curriculum.stage
            notice(f"the curriculum is unfinished: the agent has met walks of up to {depth} moves")

    def step(self, progress: float) -> Metrics | None:
        self.curriculum.before_rollout(self.steps, progress)
        if not self.steps:  # the first boards, too, are of the depth that the user has chosen
            self.boards.reset(self._boards_seed)
        with self._seeded():
            metrics = self.collect(progress)
            if metrics is not None:
                self.learn(1 - progress, metrics)
        return metrics

    @torch.no_grad()
    def collect(self, progress: float) -> Metrics | None:
        """Fill `rollout`. None if a callback asks to stop."""
        config, rollout, callbacks = self.config, self.rollout, self.callbacks
        draws = torch.empty_like(rollout.samples.values).uniform_(generator=self.generator)
        going, world_size = True, self.distributed.world_size
        if callbacks:
            callbacks.on_rollout_start(progress)
        for step in range(config.n_steps):
            inputs, masks = self.boards.observe()
            masks = masks if config.masks else torch.ones_like(masks)
            chosen = self._fast_act(inputs, masks, draws[step])
            for whole, part in zip(rollout.samples, (inputs, masks, *chosen), strict=False):
                whole[step] = part
            for whole, part in zip(rollout.outcomes, self.boards.step(chosen[0]), strict=True):
                whole[step] = part
            self.steps += config.n_envs * world_size
            if callbacks:
                going = callbacks.on_step(rollout, step, self.steps) and going
            if not going and world_size == 1:
                return None
        self.actor_critic.require_finite(rollout.samples.log_probs, rollout.samples.values)

        if callbacks:
            self.hyper = callbacks.hyperparameters()
            rollout.outcomes.rewards.copy_(torch.tensor(callbacks.model.rollout_buffer.rewards))
        last_values = self._fast_act(*self.boards.observe(), draws[0])[2]
        rewards = rollout.estimate_advantages(
            lambda inputs: self._forward(inputs)[1],
            last_values,
            config.reward_scale,
            self.hyper.gamma,
            self.hyper.gae_lambda,
        )
        totals = self.distributed.all_reduce([not going, *rollout.count_episodes()])
        stops, episodes, solved, moves = map(int, totals)
        depth = self.env.config.starts.high
        self.curriculum.record(config.n_steps, episodes, solved, moves)
        if callbacks:
            callbacks.on_rollout_end(rollout, rewards, last_values)
        return None if stops else Metrics(episodes, solved, moves, depth, {}, {})

    def learn(self, left: float, metrics: Metrics) -> None:
        """Learn from `rollout`, with `left` of the budget to go, and add to `metrics`."""
        config = self.config
        rate, muon_rate = config.learning_rate * left, config.muon_rate * left
        if self.callbacks:
            self.hyper = self.callbacks.hyperparameters()
            rate, muon_rate = self.callbacks.learning_rates(rate, muon_rate)
        self.optimizer.set_rates(rate, muon_rate)
        initial = (self.hyper.ent_coef, config.barrier_coef)
        for bonus, first in zip(self._bonuses, initial, strict=True):
            bonus.fill_(first * (config.ent_decay + (1 - config.ent_decay) * left))

        history = []
        self.actor_critic.train()
        for rows in self._minibatches():
            history.append(self._fast_update(rows).clone())
            if self._moved_too_far(history[-1]):
                break
        self.actor_critic.eval()
        self.updates += self.hyper.n_epochs
        terms = dict(zip(LOSS_TERMS, torch.stack(history).mean(dim=0).tolist(), strict=True))
        if not all(map(math.isfinite, terms.values())):
            own = self.actor_critic.factory
            whose = f" in training the {own.label}" if own else ""
            raise FloatingPointError(
                f"the loss became {terms['loss']} at step {self.steps:,}{whose}"
            )
        terms["entropy"] = -terms["entropy_loss"]
        metrics.averaged.update({f"train/{name}": value for name, value in terms.items()})
        metrics.latest["train/explained_variance"] = self.rollout.explained_variance()
        metrics.latest["train/learning_rate"] = rate
        if self.callbacks:
            self.callbacks.after_update(metrics, self.updates)

    def loss(self, samples: Samples) -> tuple[Tensor, Tensor]:
        logits, values = self._forward(samples.inputs)
        return ppo_loss(logits, values, samples, self._bonuses, self.hyper)

    def _forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            return self.actor_critic.outputs(inputs)

    def _act(self, inputs: Tensor, masks: Tensor, draws: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._forward(inputs)
        log_probs = mask_logits(logits, masks)
        # A draw stays strictly inside the total, so it never lands on a masked move.
        cdf = log_probs.exp().cumsum(dim=1)
        actions = (cdf[:, :3] <= draws[:, None] * (0.999999 * cdf[:, 3:])).sum(dim=1)
        return actions, log_probs.gather(1, actions[:, None])[:, 0], values

    def _update(self, rows: Tensor) -> Tensor:
        self.actor_critic.zero_grad()
        loss, terms = self._fast_loss(self.rollout.pick(rows))
        loss.backward()
        terms = terms.detach()
        self.distributed.all_reduce_mean_([terms, *self.optimizer.gradients()])
        if not self._moved_too_far(terms):
            limit = self.hyper.max_grad_norm
            torch.nn.utils.clip_grad_norm_(self.optimizer.parameters, limit, foreach=True)
            self.optimizer.step()
        return terms

    def _moved_too_far(self, terms: Tensor) -> bool:
        kl, target = terms[LOSS_TERMS.index("approx_kl")], self.hyper.target_kl
        return target is not None and bool(kl > 1.5 * target)

    def _minibatches(self) -> Iterator[Tensor]:
        """Shuffled rows. Batches keep one size for CUDA's sake, so a remainder is left out."""
        total, size = self.config.n_steps * self.config.n_envs, self.hyper.batch_size
        for _ in range(self.hyper.n_epochs):
            order = torch.randperm(total, generator=self.generator, device=self.device)
            yield from order.split(size)[: total // size]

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
