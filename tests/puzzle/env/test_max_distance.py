"""`max_distance` keeps episodes, and their starts, near the goal."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from slide_env import Board, scramble
from slide_env.solver import all_boards, distances

ID = "SlidePuzzle-v0"


@pytest.mark.parametrize(("size", "goal"), [(3, None), (3, "spiral"), ((2, 3), "blank-first")])
def test_an_episode_is_truncated_exactly_when_it_gets_beyond(size, goal):
    arguments = {"size": size, "goal": goal, "max_distance": 5, "reward": "manhattan"}
    fast = pickle.loads(pickle.dumps(gym.make_vec(ID, 8, **arguments)))
    slow = gym.make_vec(ID, 8, vectorization_mode="sync", **arguments)
    for envs in (fast, slow):
        envs.reset(seed=list(range(8)))
    cut = 0
    for actions in np.random.default_rng(0).integers(4, size=(40, 8)):
        boards, *rest, _ = fast.step(actions)
        assert all(map(np.array_equal, (boards, *rest), slow.step(actions)))
        assert rest[2].tolist() == (distances(boards, size, goal=goal) > 5).tolist()
        cut += rest[2].sum()
    assert cut > 10


@pytest.mark.parametrize(
    "starts",
    [{}, {"scramble_depth": "uniform"}, {"scramble_depth": (1, 9), "exact_depth": True}],
)
def test_the_starts_are_the_boards_within_it(starts):
    tiles, lengths = all_boards(3)
    boards = gym.make_vec(ID, 2000, max_distance=4, **starts).reset(seed=0)[0]
    assert np.array_equal(np.unique(boards, axis=0), tiles[(lengths > 0) & (lengths <= 4)])


def test_a_limit_beyond_every_board_changes_nothing():
    envs = gym.make_vec(ID, 200, size=2, max_distance=99, scramble_depth="uniform")
    assert len(np.unique(envs.reset(seed=0)[0], axis=0)) == 11


def test_a_start_that_lies_beyond_is_refused():
    far, env = scramble(3, 5, rng=0)[0], gym.make(ID, max_distance=4)
    for attempt, name in [
        (lambda: gym.make(ID, max_distance=4, scramble_depth=5), "scramble_depth"),
        (lambda: gym.make(ID, max_distance=4, start_boards=[far]), "start_boards"),
        (lambda: env.unwrapped.set_scramble_depth((5, 9)), "scramble_depth"),
        (lambda: env.reset(options={"scramble_depth": 5}), "scramble_depth"),
        (lambda: env.reset(options={"board": far}), "board"),
    ]:
        with pytest.raises(ValueError, match=f"{name} must be within max_distance, which is 4"):
            attempt()
    env.reset(options={"board": Board.goal(3).move(1)})


@pytest.mark.parametrize(("size", "limit"), [(4, 8), (3, 0), (3, True), (3, 2.5), (3, "8")])
def test_a_bad_limit_is_refused(size, limit):
    with pytest.raises(ValueError, match="max_distance"):
        gym.make(ID, size=size, max_distance=limit)
