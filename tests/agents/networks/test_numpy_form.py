"""A few boards go through NumPy, and get the answers that torch gives."""

import numpy as np
import pytest
import torch
from tiny import agent_of, trainer, uniform_tiles
from torch import nn

from slide_agents import load
from slide_env import Board


def assert_as_in_a_batch(agent):
    """Torch answers for 64 boards, and NumPy for fewer. Returns the moves to go."""
    tiles = np.vstack([uniform_tiles(agent.shape, 63), [agent.goal.tiles]])
    together = agent.policy_value(tiles)
    for part in (slice(0, 0), slice(1), slice(1, 2), slice(2, 3), slice(24, 64), slice(63, 64)):
        for few, many in zip(agent.policy_value(tiles[part]), together, strict=True):
            assert few.dtype == many.dtype == np.float32
            np.testing.assert_allclose(few, many[part], rtol=1e-3, atol=1e-3)
    return together[1]


@pytest.mark.parametrize(
    "options",
    [
        {"size": 4, "goal": "blank-first"},
        {"size": 3, "network": "mlp", "mirror": True, "gamma": 0.9},
        {"size": 3, "algo": "vi", "goal": "spiral"},
        {"size": (6, 3), "network": "view", "goal": "blank-first"},
        {"size": (2, 5), "reward": "sparse", "masks": False},
        {"recipe": "spgym", "observation": "tiles"},
    ],
)
def test_both_forms_agree(options):
    agent = agent_of(trainer(**options))
    torch.manual_seed(0)
    for weight in agent._actor_critic.parameters():
        nn.init.normal_(weight, std=0.1)
    assert agent._numpy_form.current() is not None
    assert assert_as_in_a_batch(agent).std() > 0


def in_place(network):
    network.head.bias.data += 1


def new_data(network):
    network.head.bias.data = network.head.bias + 1


def new_weight(network):
    network.head.bias = nn.Parameter(network.head.bias + 1)


def new_layer(network):
    network.norm = nn.LayerNorm(128)
    nn.init.constant_(network.norm.bias, 1)


def other_layer(network):
    network.blocks.append(nn.Tanh())


def hook(network):
    network.head.register_forward_hook(lambda _, __, scores: scores + 1)


@pytest.mark.parametrize("change", [in_place, new_data, new_weight, new_layer, other_layer, hook])
def test_a_change_to_the_network_shows_in_the_next_answer(change):
    agent = load("3x3")
    before = assert_as_in_a_batch(agent)
    change(agent._actor_critic.network)
    assert np.abs(assert_as_in_a_batch(agent) - before).mean() > 0.1


@pytest.mark.parametrize("name", ["4x4", "4x4-vi", "any-size-ppo"])
def test_a_game_alone_has_the_moves_that_it_has_among_many(name):
    agent = load(name)
    tiles = uniform_tiles(agent.shape, 80)
    games = agent.play(tiles)
    for index, board in enumerate(map(Board, tiles[:5])):
        assert agent.solve(board) == games.solution(index, board)
