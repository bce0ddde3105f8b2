"""Value iteration for the `local` network. Kernels walk and find the gradient, on all cores."""

from typing import Any, cast

import numpy as np
import torch

from slide_agents.networks.local import Network
from slide_agents.training.vi import kernels
from slide_agents.training.vi.trainer import ValueIteration
from slide_env._utils.threads import Clock, Flag, spread
from slide_env.env.config import EnvConfig
from slide_env.rules import Shape
from slide_env.solver.local.layout import NUMBERS, ROWS, layout_of

_STRIDE = 4  # a walk's boards differ little, so a minibatch learns from one in this many


class LocalValueIteration(ValueIteration):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.network, self.jobs = (
            cast(Network, self.actor_critic.network),
            range(torch.get_num_threads()),
        )
        self.layouts = [layout_of(batch.config.goal) for batch in self.batches]
        self.table_sums = torch.empty(len(self.jobs), ROWS, self.config.width)
        self.number_sums = torch.empty(len(self.jobs), NUMBERS)

    def env_for(self, shape: Shape) -> EnvConfig:
        """The kernels turn no boards, so they play under the standard goal."""
        env = super().env_for(shape)
        starts = None if env.start_tiles is None else env.goal.to_standard.tiles(env.start_tiles)
        own = {"size": shape, "goal": env.goal.standard.board, "start_boards": starts}
        return EnvConfig(**self.actor_critic.spec.env_kwargs | own)

    def collect(self, progress: float) -> bool:
        config, weights = self.config, self.network.compiled()
        shape = self.batches[0].count, config.n_steps
        tiles = [np.empty((*shape, batch.config.cells), np.uint8) for batch in self.batches]
        targets = np.full((len(tiles), *shape), np.nan)  # an episode that ends leaves some empty

        def walk(job: int, _: Flag) -> None:
            envs = np.array_split(np.arange(shape[0]), len(self.jobs))[job]
            for part, batch in enumerate(self.batches):
                boards, env = (batch.tiles, batch.state, batch.streams), batch.config
                rules = (
                    env.goal.tiles.copy(),
                    env.max_steps,
                    config.temperature / 2,
                    config.td_lambda,
                )
                rollout = tiles[part], targets[part]
                kernels.walk(self.layouts[part], weights, boards, envs, rules, rollout)

        spread(walk, self.jobs, Clock())
        self.samples = [
            (boards.reshape(own.size, -1), own.ravel())
            for boards, own in zip(tiles, targets, strict=True)
        ]
        self.steps += int(*self.distributed.all_reduce([np.isfinite(targets).sum()]))
        self.envs.renew()
        return True

    def backward(self, rows: torch.Tensor) -> torch.Tensor:
        weights, own = self.network.compiled(), rows.numpy()[::_STRIDE]
        losses = np.zeros(len(self.jobs))

        def add(job: int, _: Flag) -> None:
            some = own[job :: len(self.jobs)].copy()
            gradient = self.table_sums[job].numpy(), self.number_sums[job].numpy()
            for sums in gradient:
                sums.fill(0)
            for layout, batch, samples in zip(
                self.layouts, self.batches, self.samples, strict=True
            ):
                goal = batch.config.goal.tiles.copy()
                losses[job] += kernels.add_gradient(layout, weights, goal, samples, some, gradient)

        spread(add, self.jobs, Clock())
        count = len(own) * len(self.batches)
        self.network.set_gradient(self.table_sums.sum(0) / count, self.number_sums.sum(0) / count)
        return torch.tensor(losses.sum() / count, dtype=torch.float32)
