"""The trainer: walk by the estimates of each board's successors, then learn what they imply."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slide_agents._utils.messages import spell_setting
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.envs.batch_env import BatchEnv
from slide_agents.envs.episodes import Episodes
from slide_agents.settings.config import TrainConfig
from slide_agents.training.distributed import Distributed
from slide_agents.training.trainer import Figures, Trainer
from slide_env import rules, successors
from slide_env.env.batch import Batch

# Without the undo, a board reached by a bad move looks worse than it is, which misleads a search.
# With nearly all of it, the walks get caught in loops, as they cannot undo: 0.9 wrecks a 5x5 agent.
_UNDO_SHARE = 0.5


class ValueIteration(Trainer):
    """The network's value means what it does under PPO: the return that is still to come.

    So by default it learns only the moves beyond the Manhattan distance, which the reward pays for.
    The boards are stepped on the CPU, wherever the network is.
    """

    envs: BatchEnv
    samples: Sequence[Any]

    def __init__(
        self,
        config: TrainConfig,
        actor_critic: ActorCritic,
        distributed: Distributed,
        callback: Any,
    ) -> None:
        if callback is not None:
            reason = "SB3 callbacks watch a PPO model"
            raise ValueError(f"callback does not apply to {spell_setting('algo', 'vi')}: {reason}")
        super().__init__(config, actor_critic, distributed, torch.device("cpu"))
        # A minibatch takes the same rows of each size, so the sizes have equal counts.
        count = config.n_envs - config.n_envs % len(self.networks)
        self.envs = self.batch_env(count, torch.device("cpu"))
        self.batches = [part.batch for part in self.envs.parts]

    def collect(self, progress: float) -> bool:
        walks = [self.walk(*each) for each in zip(self.networks, self.envs.parts, strict=True)]
        self.samples, lengths, solved = zip(*walks, strict=True)
        self.end_rollout(np.hstack(lengths), np.hstack(solved))
        return True

    def walk(self, network: ActorCritic, part: Episodes) -> tuple[Any, Any, Any]:
        """The boards that the walks meet with their targets, then `lengths` and `solved`.

        A target is the cost of the best allowed move plus the estimate after it. Where the undo
        is better, the target goes halfway to that. `td_lambda` adds a share of the error that is
        found one step later. The move that the walk takes does not enter the target.
        """
        config, batch = self.config, part.batch
        shape, each = (config.n_steps, batch.count), np.arange(batch.count)
        tiles = np.empty((*shape, batch.tiles.shape[1]), np.uint8)
        targets, reached = np.empty((2, *shape), np.float32)
        lengths, solved = np.empty(shape, np.int64), np.empty(shape, np.bool_)
        # The least total after Gumbel noise is a draw from the softmax.
        draws = torch.rand(*shape, 4, generator=self.generator).clamp_(min=1e-12)
        gumbel = draws.log_().neg_().log_().mul_(-config.temperature).numpy()
        undo = np.full(batch.count, np.inf, np.float32)
        for step in range(config.n_steps):
            tiles[step] = batch.tiles
            costs, estimates = self.look_ahead(network, batch)
            totals = costs + estimates
            actions = (totals - gumbel[step]).argmin(axis=1)
            best = totals.T.copy().min(axis=0)  # NumPy is slow along a short axis
            targets[step] = best + _UNDO_SHARE * np.minimum(undo - best, 0)
            reached[step] = estimates[each, actions]

            outcome = batch.step(actions)
            done = outcome.solved | outcome.truncated
            lengths[step], solved[step] = batch.steps * done, outcome.solved
            # A move and its undo cost 2 together, and the undo leads back to this board.
            undo = np.where(done, np.inf, 2 - costs[each, actions] + targets[step])
            part.replace(np.flatnonzero(done))

        for step in reversed(range(config.n_steps - 1)):
            error = targets[step + 1] - reached[step]
            targets[step] += config.td_lambda * error * (lengths[step] == 0)
        self.steps += targets.size * self.distributed.world_size
        values = torch.from_numpy(targets).flatten() * -config.reward_scale
        boards = torch.from_numpy(tiles).flatten(0, 1)
        return (boards.to(self.device), values.to(self.device)), lengths, solved

    @torch.no_grad()
    def look_ahead(self, network: ActorCritic, batch: Batch) -> tuple[NDArray[Any], NDArray[Any]]:
        """`(N, 4)` costs of the moves, infinite where masked, and the estimates after them."""
        env = batch.config
        masks, blanks = batch.masks(), batch.tiles.argmin(axis=1)
        children = successors(batch.tiles, env.shape)[0]
        sources = rules.source_cells(env.shape)[blanks]
        moving, potential = np.take_along_axis(batch.tiles, sources, axis=1), env.rewards.potential
        costs = 1 + potential[moving, blanks[:, None]] - potential[moving, sources]
        if env.max_distance:  # the way home from a board beyond it is back through this one
            rows, moves = env.is_beyond(children).nonzero()
            children[rows, moves], costs[rows, moves] = batch.tiles[rows], 2
        # The goal is worth 0, whatever the network says of it.
        is_goal = children.view(f"V{env.cells}")[..., 0] == np.void(env.goal.tiles.tobytes())
        estimates, wanted = np.zeros(masks.shape, np.float32), np.flatnonzero(masks & ~is_goal)
        if len(wanted):
            inputs = torch.from_numpy(children.reshape(-1, env.cells).take(wanted, axis=0))
            values = self.forward(inputs.to(self.device), network)[1]
            self.actor_critic.require_finite(values=values)
            estimates.put(wanted, values.cpu().numpy() / -self.config.reward_scale)
        return np.where(masks, costs.astype(np.float32), np.inf), estimates

    def learn(self, progress: float) -> Figures:
        config, optimizer, losses, left = self.config, self.optimizer, [], 1 - progress
        rate = config.learning_rate * left
        optimizer.set_rates(rate, config.muon_rate * left)
        count = self.batches[0].count
        size = min(config.batch_size // len(self.batches), config.n_steps * count)
        for rows in self.minibatches(size, config.n_epochs, count):
            losses.append(self.backward(rows.to(self.device)))
            self.distributed.all_reduce_mean_([losses[-1], *optimizer.gradients()])
            optimizer.clip(config.max_grad_norm)
            optimizer.step()
        self.updates += config.n_epochs
        mean = float(torch.stack(losses).mean())
        return {"train/loss": mean, "train/value_loss": mean, "train/learning_rate": rate}

    def backward(self, rows: Tensor) -> Tensor:
        """Set the gradients from these rows of each size's samples, and return the loss."""
        losses = []
        for network, (tiles, targets) in zip(self.networks, self.samples, strict=True):
            values = self.forward(tiles.index_select(0, rows), network)[1]
            losses.append((values - targets[rows]).square().mean())
        self.optimizer.backward(loss := torch.stack(losses).mean())
        return loss.detach()
