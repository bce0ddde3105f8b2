"""Bad input gets a ValueError that names it, and the env goes on as if nothing had happened."""

import copy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from puzzle.env.comparing import assert_same

from slide_env import Board

GOOD = [1, 2, 3, 4, 5, 6, 7, 0, 8]
UNSOLVABLE = [2, 1, 3, 4, 5, 6, 7, 0, 8]
single = partial(gym.make, "SlidePuzzle-v0")
vector = partial(gym.make_vec, "SlidePuzzle-v0", 2)
both = pytest.mark.parametrize("make", [single, vector], ids=["single", "vector"])

BAD_DEPTHS = [0, -1, 100_001, (5, 1), (0, 5), (1, 2, 3), 2.5, True, "random"]
BAD_LIMITS = [0, -1, 2**31, 1.5, True, "9"]
BAD_ARGUMENTS = {
    "size": [1, 16, (3, 16), "3x3", 3.0, None],
    "scramble_depth": [*BAD_DEPTHS, None],
    "exact_depth": ["yes", 1],
    "observation": ["grid", None, ["tiles"]],
    "reward": ["dense", 1],
    "invalid_penalty": [-0.1, float("nan"), float("inf"), 10**400, "1", True],
    "mask_undo": ["False", None],
    "max_steps": BAD_LIMITS,
}


def assert_refused(make, attempt, cause):
    env = make(max_steps=2)
    env.reset(seed=0)
    untouched = copy.deepcopy(env)
    with pytest.raises(ValueError, match=cause):
        attempt(env)
    action = 1 if make is single else [1, 3]
    for _ in range(3):
        assert_same(env.step(action), untouched.step(action))
    assert_same(env.reset(), untouched.reset())


@both
@pytest.mark.parametrize("name", BAD_ARGUMENTS)
def test_a_bad_argument(make, name):
    for value in BAD_ARGUMENTS[name]:
        with pytest.raises(ValueError, match=f"^{name} must be .+, not "):
            make(**{name: value})


@both
@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": 5}, "unknown argument 'depth'.*scramble_depth"),
        ({"render_mode": "text"}, "render_mode must be one of 'ansi'"),
        ({"image_size": 64}, "need observation='pixels'"),
        ({"exact_depth": True, "scramble_depth": "uniform"}, "exact_depth needs a number"),
        ({"exact_depth": True, "start_boards": [GOOD]}, "not start_boards"),
    ],
)
def test_arguments_that_do_not_fit(make, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make(**arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("num_envs", count) for count in (0, -1, 2.0, True, None)],
        ("autoreset_mode", "next"),
        ("max_episode_steps", 0),
    ],
)
def test_a_bad_vector_argument(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        gym.make_vec("SlidePuzzle-v0", **{name: value})


@both
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"board": UNSOLVABLE}, "unsolvable"),
        ({"board": Board.goal(3)}, "already solved"),
        ({"board": Board.goal(4).move(1)}, "4x4, not 3x3"),
        ({"board": [1, 2, 0, 3]}, "9 cells, not 4"),
        ({"board": np.array([1, 2, 3, 4, 5, 6, 7, 0, 264])}, "to 8, not"),
        ({"board": np.array(GOOD, float)}, "each tile"),
        ({"board": 5}, "board"),
        ({"board": []}, "board"),
        ({"board": "no board"}, "board"),
        ({"scramble_depth": 0}, "scramble_depth must be"),
        ({"board": GOOD, "scramble_depth": 3}, "not both"),
        ({"bored": GOOD}, "one of 'board', 'scramble_depth'"),
        ("board", "options must be a dict"),
    ],
)
def test_bad_options(make, options, cause):
    assert_refused(make, lambda env: env.reset(seed=99, options=options), cause)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"board": np.array([GOOD, UNSOLVABLE])}, r"board\[1\]: the board is unsolvable"),
        ({"board": np.array([GOOD, GOOD]) + np.array([[0], [256]])}, r"board\[1\]"),
        ({"board": [GOOD, GOOD[1:]]}, r"board\[1\]"),
        ({"board": [GOOD] * 3}, "one board or 2, not 3"),
        ({"reset_mask": [True, False]}, "reset_mask must be a bool array"),
        ({"reset_mask": np.array([1, 0])}, "reset_mask must be"),
        ({"reset_mask": np.ones(3, bool)}, r"shape \(2,\)"),
        ({"reset_mask": np.zeros(2, bool)}, "at least one True"),
    ],
)
def test_bad_vector_options(options, cause):
    assert_refused(vector, lambda envs: envs.reset(seed=99, options=options), cause)


@both
@pytest.mark.parametrize("seed", [-1, 1.5, "1", True, [1], [1, -1]])
def test_a_bad_seed(make, seed):
    assert_refused(make, lambda env: env.reset(seed=seed), "seed must be")


@pytest.mark.parametrize("action", [-1, 4, 2**64, np.int64(4), 1.0, True, "0", None, [1]])
def test_a_bad_action(action):
    assert_refused(single, lambda env: env.step(action), r"action must be 0 \(UP\)")


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([0, 4], r"actions\[1\] must be 0 \(UP\).*not 4"),
        ([-1, 0], r"actions\[0\].*not -1"),
        ([0, 256], "not 256"),
        ([0, 2**32], "not 4294967296"),
        (np.array([0, 2**63], np.uint64), f"not {2**63}"),
        *[
            (actions, "actions must be 2 whole numbers from 0 to 3")
            for actions in (0, [0], [[0], [0]], [0, [1]], [0.0, 1.0], [True, False], None)
        ],
    ],
)
def test_bad_actions(actions, cause):
    assert_refused(vector, lambda envs: envs.step(actions), cause)


@both
def test_bad_settings(make):
    for depth in BAD_DEPTHS:
        assert_refused(make, lambda env, d=depth: env.set_scramble_depth(d), "scramble_depth must")
    for limit in BAD_LIMITS:
        assert_refused(make, lambda env, n=limit: env.set_max_steps(n), "max_steps must")
