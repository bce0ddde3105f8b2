"""Batches under different seeds play unrelated episodes."""

import gymnasium as gym
import numpy as np
import pytest

from slide_agents import make_vec_env
from slide_env import wrappers

COUNT, PUZZLE = 256, {"size": 4, "scramble_depth": "uniform"}
STRIDE = 0x9E3779B97F4A7C15  # a stream adds this at each draw


def vector(seed):
    envs = gym.make_vec("SlidePuzzle-v0", COUNT, **PUZZLE)
    return np.array([envs.reset(seed=seed)[0], envs.reset()[0], envs.reset()[0]])


def sb3(seed):
    envs = make_vec_env(COUNT, seed, **PUZZLE)
    return np.array([envs.reset() for _ in range(3)])


def single(seed):
    env = gym.make("SlidePuzzle-v0", **PUZZLE)
    return np.array([env.reset(seed=seed)[0], env.reset()[0], env.reset()[0]])


def goals(seed):
    envs = gym.make_vec("SlidePuzzle-v0", COUNT, **PUZZLE)
    envs = wrappers.vector.GoalConditioned(envs, random_goals=True)
    return np.array([envs.reset(seed=given)[0]["desired_goal"] for given in (seed, None, None)])


@pytest.mark.parametrize("draw", [vector, sb3, goals])
def test_different_seeds_share_no_episode(draw):
    boards = np.concatenate([draw(seed) for seed in (0, 1, 2, COUNT, STRIDE)]).reshape(-1, 16)
    assert len(np.unique(boards, axis=0)) == len(boards)


@pytest.mark.parametrize("draw", [vector, sb3])
def test_env_0_is_the_single_env_and_a_list_seeds_each_env(draw):
    assert (draw(7)[:, 0] == single(7)).all()
    assert (draw(list(range(7, 7 + COUNT)))[:, 5] == single(12)).all()


def test_sb3s_seed_returns_each_envs_own_seed():
    seeds = make_vec_env(COUNT, **PUZZLE).seed(7)
    assert (sb3(7)[:, 5] == single(seeds[5])).all()
    assert make_vec_env(2).seed([4, None]) == [4, None]
    with pytest.raises(ValueError, match="a list of 2"):
        make_vec_env(2, seed=[1])
