import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from slide_env import Action, distance
from slide_env.wrappers import MaskInObservation, Oracle

NEAR = [[1, 2, 3], [4, 5, 6], [0, 7, 8]]


def make(**arguments):
    return Oracle(gym.make("SlidePuzzle-v0", **arguments))


def truth(info):
    return info["distance"], info["optimal_actions"].tolist(), info["regret"]


def test_a_game_that_can_be_checked_by_eye():
    env = make()
    assert truth(env.reset(options={"board": NEAR})[1]) == (2, [0, 0, 1, 0], 0)
    assert truth(env.step(Action.UP)[4]) == (2, [0, 0, 1, 0], 1)  # invalid
    assert truth(env.step(Action.DOWN)[4]) == (3, [1, 0, 0, 0], 2)
    assert truth(env.step(Action.UP)[4]) == (2, [0, 0, 1, 0], 0)
    assert truth(env.step(Action.LEFT)[4]) == (1, [0, 0, 1, 0], 0)
    assert truth(env.step(Action.LEFT)[4]) == (0, [0, 0, 0, 0], 0)


@pytest.mark.parametrize(
    ("size", "depth"), [(2, 5), (3, "uniform"), ((4, 3), "uniform"), (4, 60), (6, 20)]
)
def test_it_marks_exactly_the_moves_that_come_closer(size, depth):
    env, rng = make(size=size, scramble_depth=depth), np.random.default_rng(0)
    _, info = env.reset(seed=1)
    start, steps, regret, done = info["distance"], 0, 0, False
    while not done:
        board = env.unwrapped.board
        closer = [a for a in board.valid_moves() if distance(board.move(a)) < distance(board)]
        assert info["distance"] == distance(board)
        assert np.flatnonzero(info["optimal_actions"]).tolist() == closer
        action = rng.integers(4) if steps < 4 else rng.choice(closer)
        _, _, done, _, info = env.step(action)
        assert (info["regret"] == 0) == (action in closer)
        steps, regret = steps + 1, regret + info["regret"]
    assert regret == steps - start


def test_reset_and_step_give_the_same_keys_and_share_no_memory():
    env = make()
    _, first = env.reset(options={"board": NEAR})
    first["optimal_actions"][:] = 9
    second = env.step(Action.UP)[4]
    assert first.keys() == second.keys() > {"action_mask", "is_success"}
    assert second["optimal_actions"].tolist() == [0, 0, 1, 0]
    assert second["optimal_actions"].dtype == np.int8
    assert type(second["distance"]) is type(second["regret"]) is int


def test_the_undo_can_be_optimal_under_mask_undo():
    env = make(mask_undo=True)
    env.reset(options={"board": NEAR})
    info = env.step(Action.DOWN)[4]
    assert (info["optimal_actions"][Action.UP], info["action_mask"][Action.UP]) == (1, 0)


def test_it_survives_copying_and_remaking_over_another_wrapper():
    env = Oracle(MaskInObservation(gym.make("SlidePuzzle-v0")))
    env.reset(options={"board": NEAR})
    remade = gym.make(env.spec)
    remade.reset(options={"board": NEAR})
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), remade):
        assert truth(twin.step(Action.DOWN)[4]) == (3, [1, 0, 0, 0], 2)


def test_a_board_beyond_proof_is_an_error_not_a_guess():
    with pytest.raises(ValueError, match="too large to prove"):
        make(size=10, scramble_depth="uniform").reset(seed=0)


def test_other_envs_are_refused():
    for env in (gym.make("CartPole-v1"), gym.make_vec("SlidePuzzle-v0", 2)):
        with pytest.raises(ValueError, match="Oracle"):
            Oracle(env)


def test_it_follows_the_envs_goal():
    env = make(goal="spiral")
    assert truth(env.reset(options={"board": "1 2 3/0 8 4/7 6 5"})[1]) == (1, [0, 0, 1, 0], 0)
    assert truth(env.step(Action.UP)[4]) == (2, [0, 1, 0, 0], 2)


def test_an_autoreset_underneath_has_no_regret():
    env = Oracle(gym.wrappers.Autoreset(gym.make("SlidePuzzle-3x3-v0")))
    env.reset(seed=0, options={"board": NEAR})
    infos = [env.step(Action.LEFT)[4] for _ in range(3)]
    assert [info["regret"] for info in infos] == [0, 0, 0]
    assert infos[2]["distance"] == distance(env.unwrapped.board) > 1
