import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from puzzle.env.comparing import assert_same

from slide_env.wrappers import MaskInObservation


def make(**arguments):
    return gym.make("SlidePuzzle-v0", mask_undo=True, **arguments)


@pytest.mark.parametrize(
    ("arguments", "keys", "dtype"),
    [
        ({}, ("observation", "action_mask"), np.int8),
        ({"dtype": bool}, ("observation", "action_mask"), bool),
        (
            {"observation_key": "observations", "dtype": np.float32},
            ("observations", "action_mask"),
            np.float32,
        ),
        ({"observation_key": "obs", "mask_key": "mask"}, ("obs", "mask"), np.int8),
    ],
)
def test_it_adds_the_mask_and_changes_nothing_else(arguments, keys, dtype):
    env, plain = MaskInObservation(make(), **arguments), make()

    def check(ours, theirs):
        expected = dict(zip(keys, [theirs[0], plain.action_masks().astype(dtype)], strict=True))
        assert_same(ours, (expected, *theirs[1:]))
        assert ours[0] in env.observation_space
        assert not np.shares_memory(ours[0][keys[1]], ours[-1]["action_mask"])

    check(*(one.reset(seed=0, options={"scramble_depth": 30}) for one in (env, plain)))
    for action in np.random.default_rng(0).integers(4, size=20):
        check(env.step(action), plain.step(action))


@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped")
def test_it_passes_the_checker():
    check_env(MaskInObservation(make(observation="onehot")), skip_render_check=True)


def test_it_can_be_pickled_and_rebuilt_from_its_spec():
    env = MaskInObservation(make(), "obs", "mask", np.float32)
    for twin in (pickle.loads(pickle.dumps(env)), gym.make(EnvSpec.from_json(env.spec.to_json()))):
        assert_same(twin.reset(seed=0), env.reset(seed=0))


@pytest.mark.parametrize(
    "arguments",
    [
        {"observation_key": 0},
        {"mask_key": None},
        {"mask_key": "observation"},
        *[{"dtype": dtype} for dtype in (str, complex, None, "mask")],
    ],
)
def test_a_bad_argument_is_refused(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        MaskInObservation(make(), **arguments)


def test_a_vector_env_is_refused_with_advice_that_works():
    with pytest.raises(ValueError, match=r"'sync', wrappers=\[MaskInObservation\]"):
        MaskInObservation(gym.make_vec("SlidePuzzle-v0", 2))
    envs = gym.make_vec("SlidePuzzle-v0", 2, "sync", wrappers=[MaskInObservation])
    assert envs.reset(seed=0)[0]["action_mask"].shape == (2, 4)


def test_another_env_is_refused():
    with pytest.raises(ValueError, match="SlidePuzzle-v0"):
        MaskInObservation(gym.make("CartPole-v1"))
