"""The env's twin in tensors, for a GPU. It reads the same tables of rules."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slide_agents._utils import cuda
from slide_agents.envs.batch_env import Outcome
from slide_agents.envs.torch_rules import TorchRules
from slide_env.arrays import playable_tiles
from slide_env.env.batch import Batch
from slide_env.env.config import EnvConfig
from slide_env.rng import env_seeds
from slide_env.rules import NO_MOVE

_STOCK_PER_BOARD, _STEPS_PER_STOCK = 4, 128


class TorchVecEnv:
    """Boards that move and are rewarded on their device.

    A step has a fixed shape: every board is offered a new start, and those that ended take it.
    The offers come from a stock of starts, which a `Batch` draws on the CPU every so often.
    """

    def __init__(self, config: EnvConfig, count: int, device: torch.device, fast: bool) -> None:
        self._config, self._rules = config, TorchRules(config, device)
        plain = EnvConfig(size=config.shape, goal=config.goal)  # the stock is never observed
        self._dealer = Batch(plain, _STOCK_PER_BOARD * count, f"{_STOCK_PER_BOARD} * n_envs")
        self._generator = torch.Generator(device)
        # Only the numbers, so that the compiler never meets the NumPy table beside them.
        self._pay = config.rewards[:4]
        self._advance = cuda.compiled(self._next, device, fast)
        self._limit = torch.zeros((), dtype=torch.int64, device=device)
        self._tiles = self._rules.goal.repeat(count, 1)
        self._last, self._steps = self._limit.repeat(count), self._limit.repeat(count)
        self._reached: list[tuple[Tensor, Tensor]] = []

    def follow(self, configs: Sequence[EnvConfig]) -> None:
        [self._config] = configs

    def reset(self, seed: int) -> None:
        self._generator.manual_seed(seed)
        self._restock()
        self.restart(1)

    def restart(self, share: float) -> NDArray[np.bool_]:
        count = int(share * len(self._tiles))
        self._tiles[:count] = self._draw(count)
        self._last[:count], self._steps[:count] = NO_MOVE, 0
        self._masks = self._rules.masks_of(self._tiles, self._last)
        return np.arange(len(self._tiles)) < count

    def renew(self) -> NDArray[np.int64]:
        return np.zeros(len(self._tiles), np.int64)

    def observe(self) -> tuple[Tensor, Tensor]:
        return self._tiles, self._masks

    def step(self, actions: Tensor) -> Outcome:
        if self._stocked_from is not self._config.starts or self._age >= _STEPS_PER_STOCK:
            self._restock()
        self._age += 1
        self._limit.fill_(self._config.max_steps)
        picks = torch.empty_like(self._last).random_(len(self._stock), generator=self._generator)
        before = (self._tiles, self._last, self._steps, actions, self._stock[picks], self._limit)
        (self._tiles, self._last, self._steps, self._masks), outcome = self._advance(*before)
        self._reached.append((outcome[-1], outcome[2]))
        return Outcome(*outcome[:-1])

    def take_cut_off(self) -> Tensor:
        (reached, truncated), self._reached = zip(*self._reached, strict=True), []
        return torch.cat(reached)[torch.cat(truncated)]

    def _next(
        self,
        tiles: Tensor,
        last: Tensor,
        steps: Tensor,
        actions: Tensor,
        offers: Tensor,
        limit: Tensor,
    ) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        rules, (each_step, on_solving, penalty, farthest) = self._rules, self._pay
        blank = tiles.int().argmin(dim=1)
        reached, new_blank = rules.move(tiles, blank, actions)
        invalid, solved, steps = new_blank == blank, rules.is_solved(reached), steps + 1
        fall = rules.potential_of(tiles) - rules.potential_of(reached)
        rewards = each_step + fall + on_solving * solved - penalty * invalid
        if farthest:
            away = rules.distances[reached.long(), rules.cells].sum(dim=1)
            rewards = rewards - ~invalid * (away + rules.blank_distances[new_blank]) / farthest
        truncated = (steps >= limit) & ~solved
        done = solved | truncated
        tiles = torch.where(done[:, None], offers, reached)
        last = torch.where(invalid, last, actions).masked_fill(done, NO_MOVE)
        after = (tiles, last, steps * ~done, rules.masks_of(tiles, last))
        return after, (rewards, solved, truncated, steps, reached)

    def _restock(self) -> None:
        self._stocked_from, self._age = self._config.starts, 0
        self._stock = self._draw(self._dealer.count)

    def _draw(self, count: int) -> Tensor:
        # The seed comes from the generator, so a checkpoint needs to hold nothing of the dealer.
        seed = int(torch.empty_like(self._limit).random_(generator=self._generator))
        self._dealer.streams[:] = env_seeds(seed, self._dealer.count)
        self._dealer.restart(np.arange(count), self._config.starts)
        return torch.tensor(self._dealer.tiles[:count], device=self._tiles.device)

    def state_dict(self) -> dict[str, Tensor]:
        stale = self._stocked_from is not self._config.starts
        return {
            "tiles": self._tiles,
            "last": self._last,
            "steps": self._steps,
            "stock": self._stock,
            "age": torch.tensor(_STEPS_PER_STOCK if stale else self._age),
            "generator": self._generator.get_state(),
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, own in [("tiles", self._tiles), ("stock", self._stock)]:
            playable_tiles(self._config.goal, state[name].numpy(), "the stored boards")
            own.copy_(state[name])
        self._last.copy_(state["last"].clamp(0, NO_MOVE))
        self._steps.copy_(state["steps"])
        self._masks = self._rules.masks_of(self._tiles, self._last)
        self._stocked_from, self._age = self._config.starts, int(state["age"])
        self._generator.set_state(state["generator"])
