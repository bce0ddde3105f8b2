"""The trainer: walk by the estimates of each board's successors, then learn what they imply."""

import numpy as np
import torch
from torch import Tensor

from slide_agents.envs.boards import NumpyVecEnv
from slide_agents.messages import spell_setting
from slide_agents.training.base import BaseTrainer
from slide_agents.training.trainer import Metrics, Setup
from slide_agents.training.vi import kernels
from slide_env import rules

# Without the undo, a board reached by a bad move looks worse than it is, which misleads a search.
# With nearly all of it the walks, which cannot undo, get caught in loops: 0.9 wrecks a 5x5 agent.
_UNDO_SHARE = 0.5


class ValueIteration(BaseTrainer):
    """The network's value means what it does under PPO: the return still to come.

    So it learns only the moves beyond the reward's potential, by default the Manhattan distance.
    The boards are stepped on the CPU, wherever the network is.
    """

    def __init__(self, setup: Setup) -> None:
        if setup.callback is not None:
            cause = "SB3 callbacks watch a PPO model"
            raise ValueError(f"callback does not apply to {spell_setting('algo', 'vi')}: {cause}")
        super().__init__(setup, torch.device("cpu"))
        self.boards = NumpyVecEnv(self.env, torch.device("cpu"))
        self.boards.reset(self._boards_seed)
        self._sources = rules.source_cells(self.env.config.shape)
        self._potential = self.env.config.rewards.potential.astype(np.float32)

    def iterate(self, progress: float) -> Metrics:
        tiles, targets, counts = self.collect()
        episodes, solved, moves = map(int, self.distributed.all_reduce(counts))
        metrics = Metrics(episodes, solved, moves, self.env.config.starts.high, {}, {})
        self.curriculum.record(self.config.n_steps, episodes, solved, moves)
        self.learn(tiles, targets, 1 - progress, metrics)
        return metrics

    def collect(self) -> tuple[Tensor, Tensor, list[int]]:
        """The boards met, their target values, and the episodes, solved episodes and moves.

        A target is the best allowed move's cost plus its successor's estimate. Where the undo
        is better, the target goes halfway to that. `td_lambda` adds a share of the error
        found one step on. The move that was sampled does not enter it.
        """
        config, batch = self.config, self.env.batch
        shape, each = (config.n_steps, config.n_envs), np.arange(config.n_envs)
        tiles = np.empty((*shape, batch.tiles.shape[1]), np.uint8)
        targets, reached = np.empty((2, *shape), np.float32)
        goes_on, counts = np.empty(shape, np.bool_), np.zeros(3, np.int64)
        draws = torch.rand(*shape, 4, generator=self.generator).clamp_(min=1e-12)
        gumbel = draws.log_().neg_().log_().mul_(-(config.temperature or 0)).numpy()
        undo = np.full(config.n_envs, np.inf, np.float32)
        for step in range(config.n_steps):
            tiles[step] = batch.tiles
            costs, estimates = self._look_ahead()
            totals = costs + estimates
            actions = (totals - gumbel[step]).argmin(axis=1)
            best = totals.T.copy().min(axis=0)  # NumPy is slow along a short axis
            targets[step] = best + _UNDO_SHARE * np.minimum(undo - best, 0)
            reached[step] = estimates[each, actions]
            outcome = batch.step(actions)
            ended = np.flatnonzero(done := outcome.solved | outcome.truncated)
            goes_on[step] = ~done
            # A move and its undo cost 2 together, and this board's target saves an evaluation.
            undo = np.where(done, np.inf, 2 - costs[each, actions] + targets[step])
            counted = ended[ended >= self.restarted]
            counts += len(counted), outcome.solved[counted].sum(), batch.steps[counted].sum()
            batch.restart(ended)
        for step in reversed(range(config.n_steps - 1)):
            error = targets[step + 1] - reached[step]
            targets[step] += (config.td_lambda or 0) * error * goes_on[step]
        self.steps += targets.size * self.distributed.world_size
        values = torch.from_numpy(targets).flatten() * -config.reward_scale
        return torch.from_numpy(tiles).flatten(0, 1), values, counts.tolist()

    def learn(self, tiles: Tensor, targets: Tensor, left: float, metrics: Metrics) -> None:
        """Fit the values to `targets`, with `left` of the budget to go, and add to `metrics`."""
        config, optimizer, losses = self.config, self.optimizer, []
        tiles, targets = tiles.to(self.device), targets.to(self.device)
        optimizer.set_rates(config.learning_rate * left, config.muon_rate * left)
        self.actor_critic.train()
        for rows in self._minibatches(config.batch_size, config.n_epochs):
            rows = rows.to(self.device)
            values = self._forward(tiles.index_select(0, rows))[1]
            optimizer.backward(loss := (values - targets[rows]).square().mean())
            losses.append(loss.detach())
            self.distributed.all_reduce_mean_([losses[-1], *optimizer.gradients()])
            optimizer.clip(config.max_grad_norm)
            optimizer.step()
        self.actor_critic.eval()
        self.updates += config.n_epochs
        mean = float(torch.stack(losses).mean())
        self._require_finite({"loss": mean})
        metrics.averaged.update({"train/loss": mean, "train/value_loss": mean})
        metrics.latest["train/learning_rate"] = config.learning_rate * left

    @torch.no_grad()
    def _look_ahead(self) -> tuple[kernels.Array, kernels.Array]:
        """`(N, 4)` costs of the moves, infinite where masked, and the estimates after them."""
        batch = self.env.batch
        costs, estimates = np.zeros((2, batch.count, 4), np.float32)
        room = np.empty((costs.size, batch.tiles.shape[1]), np.uint8)
        tables = self._sources, self.env.config.goal.tiles, self._potential
        children, places = kernels.expand(batch.tiles, batch.masks(), *tables, room, costs)
        if len(children):
            values = self._forward(torch.from_numpy(children).to(self.device))[1]
            self.actor_critic.require_finite(values=values)
            estimates.put(places, values.cpu().numpy() / -self.config.reward_scale)
        return costs, estimates
