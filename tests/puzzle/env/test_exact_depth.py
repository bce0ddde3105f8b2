from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from puzzle.env.comparing import assert_same

from slide_env import distance


def make(size, depth):
    return gym.make("SlidePuzzle-v0", size=size, scramble_depth=depth, exact_depth=True)


@pytest.mark.parametrize(("size", "deepest"), [(2, 6), (3, 31), (4, 60), (5, 30)])
def test_too_great_a_depth_is_refused_with_the_range(size, deepest):
    for depth in (deepest + 1, (1, deepest + 1)):
        with pytest.raises(ValueError, match=f"from 1 to {deepest}, not"):
            make(size, depth)


@pytest.mark.parametrize(("size", "depth"), [(4, 30), (5, 24)])
def test_two_seeds_share_no_boards_of_an_unlisted_depth(size, depth):
    arguments = {"size": size, "scramble_depth": depth, "exact_depth": True}
    envs = gym.make_vec("SlidePuzzle-v0", 300, **arguments)
    one, other = (set(map(bytes, envs.reset(seed=range(s, s + 300))[0])) for s in (0, 300))
    assert not one & other


def test_listed_depths_keep_their_episodes_beside_unlisted_ones():
    env = make(4, (19, 22))
    starts = [env.reset(seed=0), *(env.reset() for _ in range(7))]
    listed = [" ".join(map(str, board)) for board, info in starts if info["scramble_depth"] <= 20]
    assert listed == [
        "9 1 2 3 10 5 7 4 12 0 6 8 13 14 11 15",
        "1 2 10 3 6 7 8 12 5 9 11 4 13 14 0 15",
        "5 0 1 4 6 3 2 7 13 9 12 8 14 11 10 15",
        "6 5 3 4 0 2 1 8 9 14 7 11 13 15 10 12",
        "2 11 3 4 1 0 10 7 6 9 8 12 5 13 14 15",
    ]


def test_autoresets_make_the_single_envs_fresh_boards():
    arguments = {"size": 4, "goal": "blank-first", "scramble_depth": (18, 24), "exact_depth": True}
    arguments |= {"max_steps": 1, "observation": "pixels", "image_size": 16}
    arguments["image"] = list(np.random.default_rng(0).integers(256, size=(3, 16, 16, 3)))
    both = [gym.make_vec("SlidePuzzle-v0", 4, mode, **arguments) for mode in (None, "sync")]
    assert_same(*(envs.reset(seed=[5, 6, 7, 8]) for envs in both))
    for _ in range(6):
        assert_same(*(envs.step(np.zeros(4, int)) for envs in both))


@pytest.mark.parametrize(("size", "depth"), [(2, 6), (3, 31), (3, (1, 31)), (5, 12), (4, (15, 45))])
def test_single_and_vector_envs_start_at_that_distance(size, depth):
    arguments = {"size": size, "scramble_depth": depth, "exact_depth": True}
    boards, infos = gym.make_vec("SlidePuzzle-v0", 6, **arguments).reset(seed=range(7, 13))
    env = make(size, depth)
    low, high = np.broadcast_to(depth, 2)
    for index, board in enumerate(boards):
        observation, info = env.reset(seed=7 + index)
        assert np.array_equal(observation, board)
        assert low <= distance(board) <= high
        assert distance(board) == info["scramble_depth"] == infos["scramble_depth"][index]


def test_boards_are_drawn_evenly():
    envs = gym.make_vec("SlidePuzzle-v0", 39_000, scramble_depth=6, exact_depth=True)
    counts = Counter(map(bytes, envs.reset(seed=0)[0]))
    assert len(counts) == 39
    assert 860 < min(counts.values()) <= max(counts.values()) < 1140  # 4.5 standard deviations


def test_a_new_depth_is_exact_too():
    env = make(3, 5)
    assert distance(env.reset(seed=0, options={"scramble_depth": 28})[0]) == 28
    env.unwrapped.set_scramble_depth(30)
    assert distance(env.reset()[0]) == 30
    with pytest.raises(ValueError, match="from 1 to 31"):
        env.unwrapped.set_scramble_depth(32)
