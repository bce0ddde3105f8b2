"""PPO's trainer: collect a rollout, then learn from it, on the CPU or on CUDA."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor

from slide_agents._utils import cuda
from slide_agents._utils.hooks import is_hook
from slide_agents.agent.actor_critic import ActorCritic, mask_logits
from slide_agents.envs.batch_env import Outcome
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.settings.config import TrainConfig
from slide_agents.training.distributed import Distributed
from slide_agents.training.ppo.callbacks import Callbacks
from slide_agents.training.ppo.objective import LOSS_TERMS, Hyperparameters, Samples, gae, ppo_loss
from slide_agents.training.trainer import Figures, Trainer


class PPO(Trainer):
    def __init__(
        self,
        config: TrainConfig,
        actor_critic: ActorCritic,
        distributed: Distributed,
        callback: Any,
    ) -> None:
        super().__init__(config, actor_critic, distributed, distributed.device)
        device, spec, has_callback = self.device, actor_critic.spec, callback is not None
        self.hyper = Hyperparameters._make(getattr(config, n) for n in Hyperparameters._fields)
        self.bonuses = torch.zeros(2, device=device)  # the weights of the entropy and the barrier

        # Anything more than one size of tiles, played to the end, needs the boards in NumPy.
        extras = config.sizes, config.easy_share, config.patience, config.max_distance
        needs_numpy = any(extras) or has_callback or is_hook(config.reward)
        self.callbacks = None
        if device.type == "cuda" and spec.reads_tiles and not needs_numpy:
            self.envs = TorchVecEnv(self.curriculum.envs[0], config.n_envs, device, config.compile)
        else:
            self.envs = self.batch_env(config.n_envs, device)
            self.callbacks = Callbacks(callback, self, self.envs) if has_callback else None
        self.envs.reset(self._envs_seed)
        self._is_padded = spec.reads_tiles and len(self.networks) > 1

        # These tensors are made once and refilled, since a CUDA graph reads them by address.
        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(config.n_steps, config.n_envs, *shape, dtype=dtype, device=device)

        example = self.envs.observe()[0]
        inputs = zeros(example.dtype, *example.shape[1:])
        masks, actions, lengths = zeros(torch.bool, 4), zeros(torch.int64), zeros(torch.int64)
        log_probs, values, advantages, returns, rewards = (zeros(torch.float32) for _ in range(5))
        self.samples = Samples(inputs, masks, actions, log_probs, values, advantages, returns)
        solved, truncated = zeros(torch.bool), zeros(torch.bool)
        self.outcomes = Outcome(rewards, solved, truncated, lengths)

        fast = config.compile and not self._is_padded  # the rows of each size vary in number
        self._fast_act = cuda.graphed(cuda.compiled(self.act, device, fast), device, fast)
        fast &= not has_callback  # compiled code would miss a callback's changes to `hyper`
        self._fast_loss = cuda.compiled(self.loss, device, fast)
        # A CUDA graph can hold neither an exchange between processes nor a decision.
        fast &= distributed.world_size == 1 and config.target_kl is None
        self._fast_gradient_step = cuda.graphed(self.gradient_step, device, fast)

    @torch.no_grad()
    def collect(self, progress: float) -> bool:
        config, samples, outcomes = self.config, self.samples, self.outcomes
        callbacks, world_size, goes_on = self.callbacks, self.distributed.world_size, True
        draws = torch.empty_like(samples.values).uniform_(generator=self.generator)
        if callbacks:
            callbacks.on_rollout_start(progress)
        for step in range(config.n_steps):
            inputs, masks = self.envs.observe()
            masks = masks if config.masks else torch.ones_like(masks)
            actions, log_probs, values = self._fast_act(inputs, masks, draws[step])
            samples.inputs[step], samples.masks[step] = inputs, masks
            samples.actions[step], samples.log_probs[step] = actions, log_probs
            samples.values[step] = values
            for rows, row in zip(outcomes, self.envs.step(actions), strict=True):
                rows[step] = row
            self.steps += config.n_envs * world_size
            if callbacks and not callbacks.on_step(samples, step):
                goes_on = False
                if world_size == 1:  # several processes can stop only together
                    return False

        self.actor_critic.require_finite(logits=samples.log_probs, values=samples.values)
        if callbacks:
            self.hyper = callbacks.hyperparameters()
            outcomes.rewards.copy_(torch.tensor(callbacks.model.rollout_buffer.rewards))
        last_values = self._fast_act(*self.envs.observe(), draws[0])[2]
        rewards = self._estimate_advantages(last_values)
        lengths = outcomes.lengths * (outcomes.solved | outcomes.truncated)
        self.end_rollout(lengths.cpu().numpy(), outcomes.solved.cpu().numpy())
        if callbacks:
            callbacks.on_rollout_end(samples, rewards, last_values)
            return not self.distributed.all_reduce([not goes_on])[0]
        return True

    def act(self, inputs: Tensor, masks: Tensor, draws: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Sample each board's move. Returns the moves, their log-probabilities and the values."""
        logits, values = self._outputs(inputs)
        log_probs = mask_logits(logits, masks)
        # A draw stays strictly inside the total, so it never lands on a masked move.
        cdf = log_probs.exp().cumsum(dim=1)
        actions = (cdf[:, :3] <= draws[:, None] * (0.999999 * cdf[:, 3:])).sum(dim=1)
        return actions, log_probs.gather(1, actions[:, None])[:, 0], values

    def _estimate_advantages(self, last_values: Tensor) -> Tensor:
        """Fill in the samples' advantages and returns. Returns the rewards that they are from."""
        samples, gamma = self.samples, self.hyper.gamma
        (rewards, solved, truncated, _), cut_off = self.outcomes, self.envs.take_cut_off()
        rewards = rewards * self.config.reward_scale
        # An episode that was truncated is still owed the value of the board that it reached.
        if len(cut_off):
            pieces = cut_off.split(len(last_values))
            rewards[truncated] += gamma * torch.cat([self._outputs(each)[1] for each in pieces])
        done, gae_lambda = solved | truncated, self.hyper.gae_lambda
        samples.advantages.copy_(gae(rewards, samples.values, last_values, done, gamma, gae_lambda))
        torch.add(samples.values, samples.advantages, out=samples.returns)
        return rewards

    def learn(self, progress: float) -> Figures:
        config, samples, left = self.config, self.samples, 1 - progress
        rate, muon_rate = config.learning_rate * left, config.muon_rate * left
        if self.callbacks:
            self.hyper = self.callbacks.hyperparameters()
            rate, muon_rate = self.callbacks.learning_rates(rate, muon_rate)
        self.optimizer.set_rates(rate, muon_rate)
        share = config.ent_decay + (1 - config.ent_decay) * left
        self.bonuses[0], self.bonuses[1] = self.hyper.ent_coef * share, config.barrier_coef * share

        history = []
        for rows in self.minibatches(self.hyper.batch_size, self.hyper.n_epochs):
            history.append(self._fast_gradient_step(rows).clone())
            if self._moved_too_far(history[-1]):
                break
        self.updates += self.hyper.n_epochs

        means = torch.stack(history).mean(dim=0).tolist()
        figures = {f"train/{name}": mean for name, mean in zip(LOSS_TERMS, means, strict=True)}
        unexplained = samples.advantages.var() / samples.returns.var().clamp(min=1e-12)
        figures["train/entropy"] = -figures["train/entropy_loss"]
        figures["train/explained_variance"] = float(1 - unexplained)
        figures["train/learning_rate"] = rate
        if self.callbacks:
            self.callbacks.after_update(figures)
        return figures

    def gradient_step(self, rows: Tensor) -> Tensor:
        """Learn from these rows of the rollout. Returns the `LOSS_TERMS`."""
        minibatch = Samples._make(part.flatten(0, 1).index_select(0, rows) for part in self.samples)
        loss, terms = self._fast_loss(minibatch)
        self.optimizer.backward(loss)
        terms = terms.detach()
        self.distributed.all_reduce_mean_([terms, *self.optimizer.gradients()])
        if not self._moved_too_far(terms):
            self.optimizer.clip(self.hyper.max_grad_norm)
            self.optimizer.step()
        return terms

    def loss(self, minibatch: Samples) -> tuple[Tensor, Tensor]:
        logits, values = self._outputs(minibatch.inputs)
        return ppo_loss(logits, values, minibatch, self.bonuses, self.hyper)

    def _outputs(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if not self._is_padded:
            return self.forward(inputs, self.networks[0])
        logits, values = (
            torch.empty(len(inputs), *shape, device=self.device) for shape in ([4], [])
        )
        for part, network in enumerate(self.networks):
            if (rows := inputs[:, -1] == part).any():
                logits[rows], values[rows] = self.forward(
                    inputs[rows, : network.spec.env.cells], network
                )
        return logits, values

    def _moved_too_far(self, terms: Tensor) -> bool:
        kl, target = terms[LOSS_TERMS.index("approx_kl")], self.hyper.target_kl
        return target is not None and bool(kl > 1.5 * target)

    @contextlib.contextmanager
    def running(self, logger: Logger) -> Iterator[None]:
        with super().running(logger):
            if self.callbacks:
                self.callbacks.on_training_start(logger)
            yield
            if self.callbacks:
                self.callbacks.on_training_end()
