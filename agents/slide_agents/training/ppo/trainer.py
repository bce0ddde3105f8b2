"""The trainer: collect a rollout, then learn from it, on the CPU or on CUDA."""

import contextlib
from collections.abc import Iterator

import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents.envs.boards import NumpyVecEnv
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.hooks import UserCode, is_hook
from slide_agents.networks.actor_critic import mask_logits
from slide_agents.training import cuda
from slide_agents.training.base import BaseTrainer
from slide_agents.training.ppo.callbacks import Callbacks
from slide_agents.training.ppo.objective import LOSS_TERMS, Hyperparameters, Samples, ppo_loss
from slide_agents.training.ppo.rollout import Rollout
from slide_agents.training.trainer import Metrics, Setup


class PPO(BaseTrainer):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, device := setup.distributed.device)
        config, spec, watched = self.config, self.actor_critic.spec, setup.callback is not None
        self.hyper = Hyperparameters._make(getattr(config, n) for n in Hyperparameters._fields)
        self.rollout = Rollout(config.n_steps, config.n_envs, spec.frame, device)
        reward = UserCode("reward", config.reward) if is_hook(config.reward) else None
        in_numpy = NumpyVecEnv(self.env, device, reward, watched)
        self.boards = in_numpy
        # Frames, rewards and callbacks need each step in NumPy.
        if device.type == "cuda" and not (spec.sees_pixels or reward or watched):
            self.boards = TorchVecEnv(self.env.config, config.n_envs, device, config.compile)
        self.boards.reset(self._boards_seed)
        self.callbacks = (
            Callbacks(setup, in_numpy, self.curriculum, self.optimizer) if watched else None
        )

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
        with super().running(logger):
            if self.callbacks:
                self.callbacks.on_training_start(logger, self.steps, self.updates)
            yield
            if self.callbacks:
                self.callbacks.on_training_end()

    def iterate(self, progress: float) -> Metrics | None:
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
            callbacks.on_rollout_start(progress, self.restarted)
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
        self.actor_critic.require_finite(
            logits=rollout.samples.log_probs, values=rollout.samples.values
        )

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
        totals = self.distributed.all_reduce([not going, *rollout.count_episodes(self.restarted)])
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
        initial, decay = (self.hyper.ent_coef, config.barrier_coef or 0), config.ent_decay or 0
        for bonus, first in zip(self._bonuses, initial, strict=True):
            bonus.fill_(first * (decay + (1 - decay) * left))

        history = []
        self.actor_critic.train()
        for rows in self._minibatches(self.hyper.batch_size, self.hyper.n_epochs):
            history.append(self._fast_update(rows).clone())
            if self._moved_too_far(history[-1]):
                break
        self.actor_critic.eval()
        self.updates += self.hyper.n_epochs
        terms = dict(zip(LOSS_TERMS, torch.stack(history).mean(dim=0).tolist(), strict=True))
        self._require_finite(terms)
        terms["entropy"] = -terms["entropy_loss"]
        metrics.averaged.update({f"train/{name}": value for name, value in terms.items()})
        metrics.latest["train/explained_variance"] = self.rollout.explained_variance()
        metrics.latest["train/learning_rate"] = rate
        if self.callbacks:
            self.callbacks.after_update(metrics, self.updates)

    def loss(self, samples: Samples) -> tuple[Tensor, Tensor]:
        logits, values = self._forward(samples.inputs)
        return ppo_loss(logits, values, samples, self._bonuses, self.hyper)

    def _act(self, inputs: Tensor, masks: Tensor, draws: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._forward(inputs)
        log_probs = mask_logits(logits, masks)
        # A draw stays strictly inside the total, so it never lands on a masked move.
        cdf = log_probs.exp().cumsum(dim=1)
        actions = (cdf[:, :3] <= draws[:, None] * (0.999999 * cdf[:, 3:])).sum(dim=1)
        return actions, log_probs.gather(1, actions[:, None])[:, 0], values

    def _update(self, rows: Tensor) -> Tensor:
        loss, terms = self._fast_loss(self.rollout.pick(rows))
        self.optimizer.backward(loss)
        terms = terms.detach()
        self.distributed.all_reduce_mean_([terms, *self.optimizer.gradients()])
        if not self._moved_too_far(terms):
            self.optimizer.clip(self.hyper.max_grad_norm)
            self.optimizer.step()
        return terms

    def _moved_too_far(self, terms: Tensor) -> bool:
        kl, target = terms[LOSS_TERMS.index("approx_kl")], self.hyper.target_kl
        return target is not None and bool(kl > 1.5 * target)
