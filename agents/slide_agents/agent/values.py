"""What an agent says about boards: move probabilities, and its value as a number of moves."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from slide_agents.agent.actor_critic import ActorCritic, mask_logits
from slide_agents.envs.torch_rules import TorchRules
from slide_env.rules import usual_step_limit

_RIDGE = 1e-3
_SURE = 1e7  # the logit of a move that solves the board


class PolicyValue(nn.Module):
    """An agent's answers as tensors. `Agent` calls it, and `export_onnx` traces it.

    Each method takes `(N, cells)` boards, and their observations too if the network reads those.
    """

    def __init__(self, actor_critic: ActorCritic) -> None:
        super().__init__()
        self.actor_critic, self.spec = actor_critic, actor_critic.spec
        self.rules = TorchRules(self.spec.env, actor_critic.device)
        self.fit: Tensor | None = None

    def forward(
        self, boards: Tensor, masks: Tensor, seen: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`(N, 4)` move probabilities and `(N,)` moves to go."""
        logits, values = self.outputs(boards, seen)
        if self.spec.temperature is not None:
            logits = self._look_ahead(boards, self.spec.temperature)
        probabilities = mask_logits(logits, masks if self.spec.masks else masks | ~masks).exp()
        return probabilities, self.as_moves(values, boards)

    def outputs(self, boards: Tensor, seen: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The network's logits and values."""
        inputs = boards if seen is None else seen
        logits, values = self.actor_critic.outputs(inputs, averaged=self.spec.mirror)
        if not torch.compiler.is_compiling():
            self.actor_critic.require_finite(logits=logits, values=values)
        return logits, values

    def moves_to_go(self, boards: Tensor, seen: Tensor | None = None) -> tuple[Tensor]:
        return (self.as_moves(self.outputs(boards, seen)[1], boards),)

    def as_moves(self, values: Tensor, boards: Tensor) -> Tensor:
        """The length of the episode from each board whose discounted return would be its value."""
        spec, gamma = self.spec, self.spec.gamma
        returns, potential = values / spec.reward_scale, self.rules.potential_of(boards)
        if self.fit is not None:
            moves = (self._features(values, boards) @ self.fit).clamp(min=1)
        elif spec.env.reward == "sparse":
            moves = 1 + returns.clamp(min=1e-9).log() / math.log(gamma)
        elif gamma == 1:
            moves = potential - returns
        else:
            # With the potential paid evenly, n moves return (potential/n - 1)(1 - g^n)/(1 - g).
            most = 4.0 * usual_step_limit(self.rules.shape)
            moves, high = torch.zeros_like(returns), torch.full_like(returns, most)
            for _ in range(24):
                n = (moves + high) / 2
                longer = (potential / n - 1) * (1 - gamma**n) / (1 - gamma) > returns
                moves, high = torch.where(longer, n, moves), torch.where(longer, high, n)
        return moves.masked_fill(self.rules.is_solved(boards), 0)  # training never asks about it

    def fit_moves(self, values: Tensor, boards: Tensor, lengths: Tensor) -> None:
        """Learn `as_moves` by least squares, for a reward that has no formula to invert.

        With no examples, the result is the Manhattan distance.
        """
        x, weights = self._features(values, boards).double().cpu().numpy(), np.array([1.0, 0, 0, 0])
        errors = lengths.cpu().numpy() - x @ weights
        weights += np.linalg.solve(x.T @ x + _RIDGE * np.eye(4), x.T @ errors)
        self.fit = torch.tensor(weights, dtype=torch.float32, device=values.device)

    def _features(self, values: Tensor, boards: Tensor) -> Tensor:
        """A shaped reward often adds the Manhattan distance or the misplaced tiles to the value."""
        away = self.rules.distances[boards.long(), self.rules.cells]
        columns = [away.sum(1), away.clamp(max=1).sum(1), values, torch.ones_like(values)]
        return torch.stack(columns, dim=1)

    def _look_ahead(self, boards: Tensor, temperature: float) -> Tensor:
        """Value iteration's logits, from the estimates after each move."""
        blank = boards.int().argmin(dim=1)
        moved = [self.rules.move(boards, blank, torch.full_like(blank, m))[0] for m in range(4)]
        children = torch.stack(moved, dim=1).flatten(0, 1)
        logits = self.moves_to_go(children)[0] / -temperature
        return logits.masked_fill(self.rules.is_solved(children), _SURE).reshape(-1, 4)
