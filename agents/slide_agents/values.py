"""Reading a value as a number of moves."""

import math

import torch
from torch import Tensor

from slide_agents.blueprint import Blueprint
from slide_agents.tensor_rules import TensorRules


def moves_to_go(values: Tensor, tiles: Tensor, plan: Blueprint, rules: TensorRules) -> Tensor:
    """The length of the episode from each board whose discounted return would be its value."""
    returns, gamma, potential = values / plan.reward_scale, plan.gamma, rules.potential_of(tiles)
    if plan.env.reward == "sparse":
        moves = 1 + returns.clamp(min=1e-9).log() / math.log(gamma)
    elif gamma == 1:
        moves = potential - returns
    else:
        # With the potential paid evenly, n moves return (potential/n - 1)(1 - gamma^n)/(1 - gamma).
        moves, high = torch.zeros_like(returns), torch.full_like(returns, 4.0 * plan.env.max_steps)
        for _ in range(24):
            n = (moves + high) / 2
            longer = (potential / n - 1) * (1 - gamma**n) / (1 - gamma) > returns
            moves, high = torch.where(longer, n, moves), torch.where(longer, high, n)
    # Training never asks for the goal's value.
    return moves.masked_fill(rules.is_solved(tiles), 0)
