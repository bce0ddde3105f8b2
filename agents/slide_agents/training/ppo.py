"""MaskablePPO with its slow parts replaced by whole tensors on the model's device."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from slide_agents.agent import Agent
from slide_agents.devices import require_room
from slide_agents.network import mask_logits
from slide_agents.policy import BoardPolicy, answers_of, policy_kwargs
from slide_agents.storage import prefixed, under
from slide_agents.training import cuda
from slide_agents.training.boards import BatchBoards, Boards, TensorBoards
from slide_agents.training.curriculum import Curriculum, Stage
from slide_agents.training.objective import LOSS_TERMS, LossSettings, Samples, ppo_loss
from slide_agents.training.optimizer import Optimizer
from slide_agents.training.rollout import Rollout
from slide_agents.training.settings import Settings, blueprint_of
from slide_agents.training.team import Team
from slide_agents.vec_env import make_vec_env

_STOCK = (
    *("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda", "clip_range"),
    *("clip_range_vf", "normalize_advantage", "ent_coef", "vf_coef", "max_grad_norm", "target_kl"),
)


class BatchedPPO(MaskablePPO):
    """The one trainer, on the CPU and on CUDA. It keeps SB3's policy, callbacks and logger.

    It owns its random state and touches no global one, so `state` and `restore` are exact.
    `tally` sums what happened since the log last emptied it.
    """

    def __init__(self, settings: Settings, team: Team, start_boards: Any = None) -> None:
        self.settings, self.team, self.blueprint = settings, team, blueprint_of(settings)
        plan, device, count = self.blueprint, team.device, settings["n_envs"]
        self._check_memory()
        # Once glibc has seen a block this large freed, it stops handing each batch's memory back
        # to the system, and the page faults that follow cost a third of the time.
        torch.empty(31 << 20, dtype=torch.uint8)
        env = make_vec_env(count, **plan.env_kwargs, start_boards=start_boards)
        # Seeds are spread out, since env seeds that are close together share most episodes.
        weights_seed = _spread(settings["seed"], 0)[0]
        boards_seed, own_seed = _spread(settings["seed"], 1 + team.rank)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(weights_seed)
            stock = {name: settings[name] for name in _STOCK}
            super().__init__(
                BoardPolicy, env, policy_kwargs=policy_kwargs(plan), device=device, **stock
            )
        self.network = answers_of(self).network
        self.generator = torch.Generator(device).manual_seed(own_seed)
        rates = (settings[name] for name in ("learning_rate", "muon_rate", "weight_decay"))
        self.optimizer = Optimizer(self.network, *rates)
        self.curriculum = Curriculum(env.config, settings)
        fast = settings["compile"]
        self.boards: Boards = (
            TensorBoards(env.config, count, device, fast)
            if device.type == "cuda" and not plan.sees_pixels
            else BatchBoards(env.batch, device)
        )
        self.boards.reset(boards_seed)
        self.rollout = Rollout(self.n_steps, count, plan.frame, device)
        self.tally: Counter[str] = Counter()
        self.watched = False
        self.ep_info_buffer = deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = deque(maxlen=self._stats_window_size)

        self._bf16 = cuda.has_bf16(device)
        self._bonuses = torch.zeros(2, device=device)
        self._loss_settings = LossSettings(*(settings[name] for name in LossSettings._fields))
        self._fast_loss = cuda.compiled(self.loss, device, fast)
        self._fast_act = cuda.graphed(cuda.compiled(self._act, device, fast), device, fast)
        # A graph can hold neither an exchange between processes nor a decision.
        whole = fast and team.size == 1 and self.target_kl is None
        self._fast_update = cuda.graphed(self._update, device, whole)

    def _setup_model(self) -> None:
        # SB3's buffer goes unused, and would be as large as ours many times over.
        shape, self.n_steps, self.n_envs = (self.n_steps, self.n_envs), 1, 1
        super()._setup_model()
        self.n_steps, self.n_envs = shape

    def _check_memory(self) -> None:
        settings, plan, device = self.settings, self.blueprint, self.team.device
        frame = math.prod(plan.frame)
        one_hot = plan.env.cells**2 if device.type == "cuda" else 0
        layer = 8 * (plan.width + 2 * plan.hidden)
        inputs = 24 * frame + 4 * one_hot
        require_room(device, "the network's parameters", plan.weight_count, 32)
        require_room(
            device, "batch_size", settings["batch_size"], layer * (plan.blocks + 1) + inputs
        )
        require_room(device, "n_steps", settings["n_steps"], 2 * frame + 80)
        per_env = settings["n_steps"] * (2 * frame + 80) + layer + inputs + 150 * plan.env.cells
        require_room(device, "n_envs", settings["n_envs"], per_env)

    def _forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            logits, values = self.network(inputs)
        return logits, values

    def _act(self, inputs: Tensor, masks: Tensor, chance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._forward(inputs)
        log_probs = mask_logits(logits, masks)
        # The draw stays strictly inside the total, so it never lands on a masked move.
        ladder = log_probs.exp().cumsum(dim=1)
        actions = (ladder[:, :3] <= chance[:, None] * (0.999999 * ladder[:, 3:])).sum(dim=1)
        return actions, log_probs.gather(1, actions[:, None])[:, 0], values

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: BaseCallback, *unused: Any, **also: Any) -> bool:
        """Fill `rollout`. False if a callback asks to stop."""
        rollout, samples, team = self.rollout, self.rollout.samples, self.team
        chances = torch.empty_like(samples.values).uniform_(generator=self.generator)
        going = True
        callback.on_rollout_start()
        for step in range(self.n_steps):
            inputs, masks = self.boards.observe()
            masks = masks if self.blueprint.masks else torch.ones_like(masks)
            chosen = self._fast_act(inputs, masks, chances[step])
            for whole, part in zip(samples, (inputs, masks, *chosen), strict=False):
                whole[step] = part
            for whole, part in zip(rollout.outcomes, self.boards.step(chosen[0]), strict=True):
                whole[step] = part
            self.num_timesteps += self.n_envs * team.size
            if self.watched:
                seen = rollout.callback_locals(step)
                self._update_info_buffer(seen["infos"], seen["dones"])
                callback.update_locals(seen)
            going = going and callback.on_step()
            if not going and team.size == 1:
                return False
        last_values = self._fast_act(*self.boards.observe(), chances[0])[2]
        rollout.estimate_advantages(
            lambda inputs: self._forward(inputs)[1],
            last_values,
            self.blueprint.reward_scale,
            self.gamma,
            self.gae_lambda,
        )
        stops, episodes, solved, moves = map(
            int, team.total([not going, *rollout.count_episodes()])
        )
        self.tally.update(episodes=episodes, solved=solved, moves=moves)
        self.curriculum.record(self.n_steps, episodes, solved)
        callback.on_rollout_end()
        return not stops

    def loss(self, samples: Samples) -> tuple[Tensor, Tensor]:
        logits, values = self._forward(samples.inputs)
        return ppo_loss(logits, values, samples, self._bonuses, self._loss_settings)

    def _update(self, rows: Tensor) -> Tensor:
        self.network.zero_grad()
        loss, terms = self._fast_loss(self.rollout.pick(rows))
        loss.backward()
        terms, parameters = terms.detach(), list(self.network.parameters())
        self.team.average([terms, *(p.grad for p in parameters if p.grad is not None)])
        if not self._moved_too_far(terms):
            torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
            self.optimizer.step()
        return terms

    def _moved_too_far(self, terms: Tensor) -> bool:
        kl = terms[LOSS_TERMS.index("approx_kl")]
        return self.target_kl is not None and bool(kl > 1.5 * self.target_kl)

    def train(self) -> None:
        """Learn from `rollout`, at the rates for the share of the budget that is left."""
        left, decay = self._current_progress_remaining, self.settings["ent_decay"]
        self.optimizer.scale_rates(left)
        firsts = (self.ent_coef, self.settings["barrier_coef"])
        for bonus, first in zip(self._bonuses, firsts, strict=True):
            bonus.fill_(first * (decay + (1 - decay) * left))
        history = []
        for rows in self._minibatches():
            history.append(self._fast_update(rows).clone())
            if self._moved_too_far(history[-1]):
                break
        self._n_updates += self.n_epochs
        terms = torch.stack(history).mean(dim=0).tolist()
        if not all(map(math.isfinite, terms)):
            raise FloatingPointError(f"the loss became {terms[0]} at step {self.num_timesteps:,}")
        self.tally.update(dict(zip(LOSS_TERMS, terms, strict=True)), rollouts=1)

    def _minibatches(self) -> Iterator[Tensor]:
        """Shuffled rows. Batches keep one size for CUDA's sake, so a remainder is left out."""
        total, size = self.n_steps * self.n_envs, self.settings["batch_size"]
        for _ in range(self.n_epochs):
            order = torch.randperm(total, generator=self.generator, device=self.device)
            yield from order.split(size)[: total // size]

    def agent(self) -> Agent:
        """An agent with a copy of the weights as they are now."""
        return Agent(self.blueprint, self.network.state_dict(), self.num_timesteps, self.device)

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        """A zip for stock `MaskablePPO.load`, as SB3's checkpoint callbacks ask for."""
        self.agent().model.save(path)

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """All that the run would go on from. Every member of the team must call it."""
        own = {"generator": self.generator.get_state(), **prefixed("boards", self.boards.state())}
        tensors = {
            **prefixed("network", self.network.state_dict()),
            **prefixed("optimizer", self.optimizer.state()),
            **prefixed("members", {name: self.team.gather(t) for name, t in own.items()}),
        }
        return tensors, {
            "blueprint": asdict(self.blueprint),
            "steps": self.num_timesteps,
            "updates": self._n_updates,
            "stage": asdict(self.curriculum.stage),
            "tally": dict(self.tally),
            "team": [self.device.type, self.team.size],
        }

    def restore(self, tensors: dict[str, Tensor], about: dict[str, Any]) -> None:
        self.network.load_state_dict(under("network", tensors))
        self.optimizer.restore(under("optimizer", tensors))
        self.num_timesteps, self._n_updates = int(about["steps"]), int(about["updates"])
        self.curriculum.enter(Stage(**about["stage"]))
        self.tally = Counter(about["tally"])
        if about["team"] == [self.device.type, self.team.size]:
            own = {name: t[self.team.rank].clone() for name, t in under("members", tensors).items()}
            self.generator.set_state(own["generator"])
            self.boards.restore(under("boards", own))
        else:
            # The boards in play and the random state belong to another kind of team.
            seeds = _spread(self.settings["seed"], 1 + self.team.rank, self.num_timesteps)
            self.boards.reset(seeds[0])
            self.generator.manual_seed(seeds[1])


def _spread(seed: int, *key: int) -> list[int]:
    words = np.random.SeedSequence(seed, spawn_key=key).generate_state(2, np.uint64)
    return [int(word) >> 1 for word in words]
