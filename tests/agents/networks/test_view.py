"""The `view` network, and agents that read the view."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from tiny import quick, uniform_tiles
from torch import nn

from slide_agents import TrainConfig, beam_search, evaluate, load
from slide_env import Board, scramble
from slide_env.env.view import LENGTH
from slide_env.goals import as_goal


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    return quick(size=5, out=tmp_path_factory.mktemp("view"), learning_rate=0.05)


@pytest.mark.parametrize("size", [2, (3, 12), (9, 4), 15])
def test_the_kernels_and_plain_torch_give_the_same_answers(agent, size):
    other = agent.for_size(size)
    tiles = uniform_tiles(other.shape, 64)
    together = other.policy_value(tiles)
    apart = zip(other.policy_value(tiles[:32]), other.policy_value(tiles[32:]), strict=True)
    for whole, halves in zip(together, apart, strict=True):
        np.testing.assert_allclose(whole, np.concatenate(halves), rtol=1e-4, atol=1e-4)
    assert together[0].std(axis=0).min() > 0


def test_a_board_and_its_mirror_image_get_mirrored_answers(agent):
    tiles, mirror = uniform_tiles((5, 5), 100), as_goal(None, (5, 5)).mirror
    tiles = tiles[tiles.argmin(axis=1) % 6 != 0]  # a blank on the diagonal is not folded
    one, other = agent.policy_value(tiles), agent.policy_value(mirror.tiles(tiles))
    np.testing.assert_allclose(one[0], other[0][:, mirror.actions], atol=1e-5)
    np.testing.assert_allclose(one[1], other[1], rtol=1e-5)


@pytest.mark.parametrize("corner", [0, 4, 20])
def test_it_serves_every_corner_with_that_envs_own_view(agent, corner):
    goal = as_goal(np.insert(np.arange(24, 0, -1), corner, 0).tolist(), (5, 5))
    tiles, other = uniform_tiles((5, 5), 70), agent.for_goal(goal.board)
    turned = goal.from_standard.tiles(tiles)
    chances = other.policy_value(turned)[0]
    usual = agent.policy_value(tiles)[0][:, goal.to_standard.actions]
    np.testing.assert_allclose(chances, usual, atol=1e-6)
    envs = gym.make_vec("SlidePuzzle-v0", 70, **other.env_kwargs)
    seen = envs.reset(options={"board": turned})[0]
    moves = other.model.predict(seen, action_masks=envs.action_masks(), deterministic=True)[0]
    assert (moves == chances.argmax(axis=1)).all()


def test_its_zip_and_its_pickle_play_as_it_does(agent):
    boards = [scramble(5, 3, rng=seed)[0] for seed in range(20)]
    model, copy = MaskablePPO.load(agent.source / "model.zip"), pickle.loads(pickle.dumps(agent))
    one, *others = ([r.moves for r in evaluate(each, boards).rows] for each in (agent, model, copy))
    assert others == [one, one]


def test_a_beam_searches_by_it_on_another_size(agent):
    board = scramble(7, 4, rng=0)[0]
    assert len(beam_search(board, agent.heuristic, 200).moves) == 4


class OnTheView(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(LENGTH, 16), nn.ReLU(), nn.Linear(16, 5))

    def forward(self, views):
        assert views.dtype == torch.float32
        outputs = self.layers(views)
        return outputs[:, :4], outputs[:, 4]


def test_your_own_network_is_given_the_view(tmp_path):
    own = {"network": OnTheView, "width": None, "hidden": None}
    quick(size=7, observation="view", out=tmp_path, **own)
    board = Board.goal(9).move(1)
    assert load(tmp_path, network=OnTheView).solve(board, beam_width=4).solved


@pytest.mark.parametrize(
    ("options", "network"),
    [
        ({"size": 5}, "view"),
        ({"size": "3x12", "goal": "blank-first"}, "view"),
        ({"size": 3, "observation": "view"}, "view"),
        ({"sizes": [3, 4]}, "view"),
        ({"size": 4}, "relational"),
        ({"size": 5, "goal": "spiral"}, "relational"),
        ({"size": 5, "observation": "onehot"}, "relational"),
        ({"size": 5, "reward": "sparse"}, "relational"),
        ({"size": 5, "algo": "vi"}, "relational"),
        ({"size": 5, "recipe": "large"}, "mlp"),
    ],
)
def test_where_it_is_the_default(options, network):
    config = TrainConfig(**options)
    assert (config.network, config.observation == "view") == (network, network == "view")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "view", "size": 5, "goal": "spiral"}, "blank is in a corner"),
        ({"network": "view", "observation": "tiles"}, "view.* cannot read .*tiles"),
        ({"network": "mlp", "observation": "view"}, "mlp.* cannot read .*view"),
        ({"network": "view", "algo": "vi"}, "view.* does not apply to algo"),
        ({"network": "view", "recipe": "large"}, "large.* does not apply to .*view"),
        ({"grow": True}, "grow.* does not apply to observation"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        quick(out=tmp_path, **options)
