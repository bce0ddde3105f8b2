"""`agent.model`, the stock SB3 view of an agent."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from tiny import quick, uniform_tiles

from slide_agents import load, make_vec_env
from slide_env.goals import as_goal


def test_stock_learning_goes_on_from_where_the_run_ended():
    agent, tiles = load("3x3"), uniform_tiles((3, 3), 200)
    (probs, to_go), lengths = agent.policy_value(tiles), agent.play(tiles).lengths
    values = agent.model.policy.predict_values(torch.tensor(tiles)).detach().numpy()[:, 0]
    np.testing.assert_allclose(values, as_goal(None, (3, 3)).manhattan(tiles) - to_go, atol=1e-3)

    agent.model.set_env(gym.make("SlidePuzzle-v0", **agent.env_kwargs))
    agent.model.set_random_seed(0)
    agent.model.learn(512)
    assert (agent.policy_value(tiles)[0] != probs).any()
    assert np.abs(agent.policy_value(tiles)[1] - to_go).mean() < 0.5
    assert agent.play(tiles).lengths.mean() < 1.01 * lengths.mean()
    assert (agent.model.gae_lambda, agent.model.vf_coef) == (0.85, 3)


def test_the_model_and_its_zip_have_the_runs_settings(tmp_path):
    settings = {"gamma": 0.9, "gae_lambda": 0.3, "n_epochs": 2, "vf_coef": 3, "n_steps": 4}
    settings |= {"batch_size": 32, "max_grad_norm": 7, "target_kl": 5, "normalize_advantage": False}
    quick(**settings, clip_range=0.1, ent_coef=0.5, ent_decay=0.5, out=tmp_path)
    for model in (load(tmp_path).model, MaskablePPO.load(tmp_path / "model.zip")):
        assert {name: getattr(model, name) for name in settings} == settings
        assert (model.clip_range(1), model.ent_coef) == (0.1, 0.25)


def test_the_value_loss_pulls_as_hard_as_it_did_in_the_run():
    agent, tiles = load("3x3"), torch.tensor(uniform_tiles((3, 3), 8))
    actor_critic, scale = agent.model.policy.features_extractor, agent.spec.reward_scale
    weight = actor_critic.network.head.weight
    stock = (agent.model.policy.predict_values(tiles)[:, 0] + 7).square().mean()
    ours = (actor_critic.outputs(tiles)[1] + 7 * scale).square().mean()
    torch.testing.assert_close(*(torch.autograd.grad(loss, weight)[0] for loss in (stock, ours)))


def test_an_agent_takes_back_a_model_that_learned_on_many_envs(novice_run):
    agent, tiles = load(novice_run), uniform_tiles((3, 3), 5)
    before = agent.policy_value(tiles)[1]
    envs = make_vec_env(16, 0, **agent.env_kwargs)
    agent.model = MaskablePPO.load(novice_run / "model.zip", envs).learn(128)
    assert (agent.policy_value(tiles)[1] != before).any()
    assert "after 128 steps" in repr(agent)
    with pytest.raises(ValueError, match="one that train made"):
        agent.model = MaskablePPO("MlpPolicy", envs, n_steps=4)
    with pytest.raises(ValueError, match="differ in shape"):
        agent.model = load("4x4").model
