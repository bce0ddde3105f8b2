"""What an agent says about boards: move probabilities, and its value as a number of moves."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from slide_agents.agent.actor_critic import ActorCritic, mask_logits
from slide_agents.networks import ops
from slide_env import rules

_RIDGE = 1e-3
_SURE = 1e7  # the logit of a move that solves the board


class PolicyValue(ops.Portable):
    """An agent's answers. `Agent` calls it or its NumPy form, and `export_onnx` traces it.

    Each method takes `(N, cells)` boards, and their observations too if the network reads those.
    """

    goal: Tensor
    sources: Tensor  # [blank, move]: the cell whose tile slides, or else the blank's own
    distances: Tensor  # [cell, tile]
    potentials: Tensor  # [cell, tile]: what the shaped reward has left to pay
    fit: Tensor | None

    def __init__(self, actor_critic: ActorCritic) -> None:
        super().__init__()
        self.actor_critic, self.spec, env = actor_critic, actor_critic.spec, actor_critic.spec.env
        sources = rules.source_cells(env.shape)
        tables = {
            "goal": env.goal.tiles,
            "sources": np.where(sources < 0, np.arange(env.cells)[:, None], sources),
            "distances": env.goal.distances.T.astype(np.float32, "C"),
            "potentials": env.rewards.potential.T.astype(np.float32, "C"),
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, device=actor_critic.device))
        self.register_buffer("fit", None)

    def forward(self, boards: Tensor, masks: Tensor, seen: Any = None) -> tuple[Tensor, Tensor]:
        """`(N, 4)` move probabilities and `(N,)` moves to go."""
        if self.spec.temperature is None:
            logits, values = self.outputs(boards, seen)
            moves = self.as_moves(values, boards)
        else:
            logits, moves = self._look_ahead(boards, self.spec.temperature)
        log_probs = mask_logits(logits, masks) if self.spec.masks else ops.log_softmax(logits)
        return ops.library_of(boards).exp(log_probs), moves

    def outputs(self, boards: Tensor, seen: Any = None) -> tuple[Tensor, Tensor]:
        """The network's logits and values."""
        inputs = boards if seen is None else seen
        logits, values = self.actor_critic.outputs(inputs, self.spec.mirror)
        self.actor_critic.require_finite(logits=logits, values=values)
        return logits, values

    def moves_to_go(self, boards: Tensor, seen: Any = None) -> tuple[Tensor]:
        return (self.as_moves(self.outputs(boards, seen)[1], boards),)

    def fit_moves(self, values: Tensor, boards: Tensor, lengths: Tensor) -> None:
        """Learn the moves to go by least squares, for a reward that has no formula to invert.

        With no examples, the result is the Manhattan distance.
        """
        x, weights = self._features(values, boards).double().cpu().numpy(), np.array([1.0, 0, 0, 0])
        errors = lengths.cpu().numpy() - x @ weights
        weights += np.linalg.solve(x.T @ x + _RIDGE * np.eye(4), x.T @ errors)
        self.fit = torch.tensor(weights, dtype=torch.float32, device=values.device)

    def as_moves(self, values: Tensor, boards: Tensor) -> Any:
        """The length of the episode from each board whose discounted return would be its value."""
        xp, spec, gamma = ops.library_of(boards), self.spec, self.spec.gamma
        returns, potential = values / spec.reward_scale, ops.pick(self.potentials, boards).sum(1)
        if self.fit is not None:
            moves = (self._features(values, boards) @ self.fit).clip(min=1)
        elif spec.env.reward == "sparse":
            moves = 1 + xp.log(returns.clip(min=1e-9)) / math.log(gamma)
        elif gamma == 1:
            moves = potential - returns
        else:
            # With the potential paid evenly, n moves return (potential/n - 1)(1 - g^n)/(1 - g).
            most = 4.0 * rules.usual_step_limit(spec.env.shape)
            moves, high = xp.zeros_like(returns), xp.full_like(returns, most)
            for _ in range(24):
                n = (moves + high) / 2
                longer = (potential / n - 1) * (1 - gamma**n) / (1 - gamma) > returns
                moves, high = xp.where(longer, n, moves), xp.where(longer, high, n)
        # Training never asks about a solved board, whose potential is 0 under every reward.
        return ops.rows_where(self._is_solved(boards), potential, moves)

    def _is_solved(self, boards: Tensor) -> Tensor:
        return (boards == self.goal).all(1)

    def _features(self, values: Tensor, boards: Tensor) -> Any:
        """A shaped reward often adds the Manhattan distance or the misplaced tiles to the value."""
        xp, away = ops.library_of(boards), ops.pick(self.distances, boards)
        return xp.stack([away.sum(1), away.clip(max=1).sum(1), values, xp.ones_like(values)], 1)

    def _look_ahead(self, boards: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
        """Value iteration's logits, from the estimates after each move, and the board's own."""
        xp, own = ops.library_of(boards), boards[:, None]
        # Each sliding tile trades places with the blank. The board itself goes last.
        sliding = ops.gather(boards, self.sources[ops.argmin(boards)])[:, :, None]
        children = xp.where(own == sliding, 0, xp.where(own == 0, sliding, own))
        family = xp.concatenate([children, own], 1).reshape(-1, boards.shape[1])
        [moves] = self.moves_to_go(family)
        logits = xp.where(self._is_solved(family), _SURE, moves / -temperature)
        return logits.reshape(-1, 5)[:, :4], moves.reshape(-1, 5)[:, 4]
