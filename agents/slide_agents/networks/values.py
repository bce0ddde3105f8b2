"""Reading a value as a number of moves, and numbers of moves as a policy."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from slide_agents.envs.torch_rules import TorchRules
from slide_agents.search.greedy import Attempts
from slide_agents.spec import AgentSpec
from slide_env import scrambling
from slide_env.goals import as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import Tiles, usual_step_limit

_GAMES_TO_FIT, _RIDGE = 1024, 1e-3
_SURE = 1e7


def moves_to_go(
    values: Tensor, tiles: Tensor, spec: AgentSpec, rules: TorchRules, fit: Tensor | None = None
) -> Tensor:
    """The length of the episode from each board whose discounted return would be its value.

    A user's reward has no formula to invert, so it needs `fit`, from `fit_moves_to_go`.
    """
    returns, gamma, potential = values / spec.reward_scale, spec.gamma, rules.potential_of(tiles)
    if fit is not None:
        moves = (_features(values, tiles, rules) @ fit).clamp(min=1)
    elif not spec.env.rewards.each_step:
        moves = 1 + returns.clamp(min=1e-9).log() / math.log(gamma)
    elif gamma == 1:
        moves = potential - returns
    else:
        # With the potential paid evenly, n moves return (potential/n - 1)(1 - gamma^n)/(1 - gamma).
        most = 4.0 * usual_step_limit(rules.shape)
        moves, high = torch.zeros_like(returns), torch.full_like(returns, most)
        for _ in range(24):
            n = (moves + high) / 2
            longer = (potential / n - 1) * (1 - gamma**n) / (1 - gamma) > returns
            moves, high = torch.where(longer, n, moves), torch.where(longer, high, n)
    # Training never asks for the goal's value.
    return moves.masked_fill(rules.is_solved(tiles), 0)


def look_ahead(
    estimate: Callable[[Tensor], Tensor], tiles: Tensor, rules: TorchRules, temperature: float
) -> Tensor:
    """`(N, 4)` logits, by the estimates after each move. A move that solves the board is taken."""
    blank = tiles.int().argmin(dim=1)
    moved = [rules.move(tiles, blank, torch.full_like(blank, move))[0] for move in range(4)]
    children = torch.stack(moved, dim=1).flatten(0, 1)
    logits = (estimate(children) / -temperature).masked_fill(rules.is_solved(children), _SURE)
    return logits.reshape(-1, 4)


def fit_moves_to_go(
    play: Callable[[Tiles], Attempts], value_of: Callable[[Tensor], Tensor], rules: TorchRules
) -> Tensor:
    """Least squares from `_features` to the lengths of the agent's own solutions of seeded walks.

    Shaping adds some measure of the board to the value, and the two usual ones are features.
    """
    stream, deepest = SplitMix64(0), len(rules.goal) * sum(rules.shape)
    goal = as_goal(rules.goal.tolist(), rules.shape)
    walks = [scrambling.walk(goal, 1 + n % deepest, stream)[0] for n in range(_GAMES_TO_FIT)]
    starts = np.array(walks, np.uint8)
    games = play(starts)
    tiles = torch.tensor(starts[games.solved], device=rules.goal.device)
    # An agent that solves nothing is left with the Manhattan distance.
    weights = np.array([1.0, 0, 0, 0])
    if len(tiles):
        x = _features(value_of(tiles), tiles, rules).double().cpu().numpy()
        errors = games.lengths[games.solved] - x @ weights
        weights += np.linalg.solve(x.T @ x + _RIDGE * np.eye(4), x.T @ errors)
    return torch.tensor(weights, dtype=torch.float32, device=rules.goal.device)


def _features(values: Tensor, tiles: Tensor, rules: TorchRules) -> Tensor:
    away = rules.distances[tiles.long(), rules.cells]
    return torch.stack([away.sum(1), away.clamp(max=1).sum(1), values, torch.ones_like(values)], 1)
