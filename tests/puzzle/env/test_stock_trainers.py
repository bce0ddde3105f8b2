"""Stable-Baselines3's own trainers run on the env, with no wrapper."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv

import slide_env  # noqa: F401


def invalid_moves_while_training(trainer, env):
    invalid = []

    def watch(local_names, _):
        invalid.extend(info["invalid_move"] for info in local_names["infos"])
        return True

    model = trainer("MlpPolicy", env, n_steps=48, batch_size=48, n_epochs=1, seed=0, device="cpu")
    model.learn(48, callback=watch)
    assert all(weights.isfinite().all() for weights in model.policy.parameters())
    return sum(invalid)


@pytest.mark.parametrize("trainer", [PPO, MaskablePPO])
@pytest.mark.parametrize("size", [3, 4, 15])
def test_on_one_env(trainer, size):
    env = gym.make("SlidePuzzle-v0", size=size, scramble_depth=(1, 4), max_steps=5)
    assert bool(invalid_moves_while_training(trainer, env)) == (trainer is PPO)


def test_in_spawned_workers_that_know_only_the_id():
    make = partial(gym.make, "slide_env:SlidePuzzle-v0", max_steps=5)
    envs = SubprocVecEnv([make] * 2, start_method="spawn")
    try:
        assert invalid_moves_while_training(PPO, envs) > 0
        assert invalid_moves_while_training(MaskablePPO, envs) == 0
        envs.env_method("set_scramble_depth", 33)
        envs.reset()
        assert [info["scramble_depth"] for info in envs.reset_infos] == [33, 33]
    finally:
        envs.close()


def test_by_id_with_predicts_own_kind_of_action():
    model = MaskablePPO("MlpPolicy", "SlidePuzzle-v0", device="cpu")
    env = gym.make("SlidePuzzle-v0")
    observation, _ = env.reset(seed=0)
    action, _ = model.predict(observation, action_masks=env.action_masks())
    assert isinstance(action, np.ndarray)
    assert not env.step(action)[4]["invalid_move"]
