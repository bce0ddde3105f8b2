import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import slide_env  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")

IDS = sorted(name for name in gym.registry if name.startswith("SlidePuzzle"))


def test_the_ids():
    assert IDS == [
        "SlidePuzzle-3x3-v0",
        "SlidePuzzle-4x4-v0",
        "SlidePuzzle-5x5-v0",
        "SlidePuzzle-SPGym-v0",
        "SlidePuzzle-Tabular-v0",
        "SlidePuzzle-v0",
    ]
    assert [gym.spec(name).max_episode_steps for name in IDS] == [None] * 6


@pytest.mark.parametrize("name", IDS)
def test_every_id_passes_both_checkers(name):
    check_env(gym.make(name).unwrapped)
    sb3_check_env(gym.make(name))


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": 2},
        {"size": 15},
        {"size": (2, 5), "observation": "onehot", "reward": "misplaced", "mask_undo": True},
    ],
    ids=str,
)
def test_other_arguments_pass_both_checkers(arguments):
    check_env(gym.make("SlidePuzzle-v0", **arguments).unwrapped, skip_render_check=True)
    sb3_check_env(gym.make("SlidePuzzle-v0", **arguments))
