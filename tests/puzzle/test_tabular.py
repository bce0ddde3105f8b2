"""The tabular env plays as its `P` says, and its true values are those of value iteration."""

import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Board
from slide_env.env.rewards import REWARDS
from slide_env.solver import all_boards

ID = "SlidePuzzle-Tabular-v0"
ARGUMENTS = st.fixed_dictionaries(
    {
        "size": st.sampled_from([2, (2, 3), (3, 2)]),
        "goal": st.sampled_from(["blank-last", "blank-first", "spiral"]),
        "reward": st.sampled_from(REWARDS),
        "invalid_penalty": st.sampled_from([0, 0.5]),
    }
)
SLIPS = st.sampled_from([0, 0.25, 1])


def make(**arguments):
    return gym.make(ID, **arguments).unwrapped


def as_arrays(P):
    """`[state, action, next state]` probabilities, and `[state, action]` mean rewards."""
    moves, rewards = np.zeros((len(P), 4, len(P))), np.zeros((len(P), 4))
    for state, actions in P.items():
        for action, outcomes in actions.items():
            for probability, after, reward, _ in outcomes:
                moves[state, action, after] = probability
                rewards[state, action] += probability * reward
    return moves, rewards


@pytest.mark.filterwarnings("error")
def test_it_passes_the_checker_with_slip():
    check_env(make(size=2, slip=0.5, reward="sparse"), skip_render_check=True)


def test_the_defaults_are_2x3_with_no_slip_and_uniform_starts():
    env = make()
    assert (env.observation_space, env.slip) == (gym.spaces.Discrete(360), 0)
    env.reset(seed=0)
    starts = {env.reset()[0] for _ in range(5000)}
    assert starts == set(range(360)) - {env.state_of(Board.goal((2, 3)))}


def test_the_outcomes_of_one_board():
    env = make(slip=0.5, invalid_penalty=2)
    here, goal, other = map(env.state_of, ["1 2 0/4 5 3", "1 2 3/4 5 0", "1 0 2/4 5 3"])
    up = [(0.625, goal, -1, True), (0.25, here, -3, False), (0.125, other, -1, False)]
    assert env.P[here][0] == up
    assert env.P[goal] == {action: [(1, goal, 0, True)] for action in range(4)}
    assert make().P[here][1] == [(1, here, -1, False)]


@given(ARGUMENTS, SLIPS, st.integers(0, 99), st.lists(st.integers(0, 3), min_size=30))
def test_a_step_is_one_of_the_outcomes_in_p(arguments, slip, seed, actions):
    env = make(**arguments, slip=slip, scramble_depth=(1, 6))
    state, _ = env.reset(seed=seed)
    for action in actions:  # it plays on at the goal, too
        outcomes = env.P[state][action]
        assert sum(outcome[0] for outcome in outcomes) == pytest.approx(1)
        state, reward, terminated, *_ = env.step(action)
        assert (state, reward, terminated) in [outcome[1:] for outcome in outcomes]
        assert env.board_of(state) == env.board
        assert env.state_of(env.board) == state


@pytest.mark.parametrize("slip", [0.3, 1])
def test_outcomes_are_as_frequent_as_p_says(slip):
    env, counts = make(slip=slip), Counter()
    board = env.board_of(env.reset(seed=0)[0])
    for _ in range(2000):
        state, _ = env.reset(options={"board": board})
        counts[env.step(2)[0]] += 1 / 2000
    assert counts == pytest.approx({after: p for p, after, *_ in env.P[state][2]}, abs=0.03)


@given(ARGUMENTS, st.integers(0, 99), st.lists(st.integers(0, 3), min_size=30))
def test_without_slip_it_plays_as_the_plain_env(arguments, seed, actions):
    env = make(**arguments, max_steps=20)
    plain = gym.make("SlidePuzzle-v0", **arguments, scramble_depth="uniform", max_steps=20)
    env.reset(seed=seed)
    plain.reset(seed=seed)
    for action in actions:
        (state, *ours, _), (tiles, *theirs, _) = env.step(action), plain.step(action)
        assert (list(env.board_of(state).tiles), ours) == (tiles.tolist(), theirs)
        if any(ours[1:]):
            break


def test_a_seed_gives_the_same_starts_whatever_is_played():
    idle, busy = make(), make(slip=0.5)
    assert idle.reset(seed=3)[0] == busy.reset(seed=3)[0]
    for _ in range(5):
        busy.step(0)
        assert idle.reset()[0] == busy.reset()[0]


@pytest.mark.parametrize("gamma", [0, 0.9, 1])
@pytest.mark.parametrize("slip", [0, 0.4])
@pytest.mark.parametrize("reward", REWARDS)
def test_the_optimal_values_are_those_of_plain_value_iteration(reward, slip, gamma):
    env = make(size=(2, 3) if reward == "step" else 2, reward=reward, slip=slip, invalid_penalty=1)
    moves, rewards = as_arrays(env.P)
    values = np.zeros(len(rewards))
    for _ in range(300):
        values = (rewards + gamma * (moves @ values)).max(axis=1)
    assert env.optimal_values(gamma) == pytest.approx(values, abs=1e-9)


def test_under_full_slip_they_are_the_lengths_of_random_walks():
    env = make(slip=1)
    moves, rewards = as_arrays(env.P)
    moves[env.state_of(env.goal)] = 0
    exact = np.linalg.solve(np.eye(360) - moves[:, 0], rewards[:, 0])
    assert env.optimal_values() == pytest.approx(exact, rel=1e-8)


def test_on_3x3_they_are_minus_the_distances():
    env, (tiles, distances) = make(size=3), all_boards(3)
    assert len(env.P) == env.observation_space.n == 181_440
    assert np.array_equal(env.optimal_values(), -distances)
    assert env.board_of(181_439) == Board(tiles[-1])
    assert len(repr(env.P)) < 300


def frozen_lake_homework(env):
    """Value iteration in place, and then one episode of its policy."""
    P, states, actions = env.unwrapped.P, env.observation_space.n, env.action_space.n
    policy, V = np.zeros(states, dtype=int), np.zeros(states)

    def backup(s, a):
        return sum(p * (r + 0.9 * V[s2] * (not done)) for p, s2, r, done in P[s][a])

    for _ in range(25):
        for s in np.arange(states):
            policy[s] = np.argmax([backup(s, a) for a in range(actions)])
            V[s] = backup(s, policy[s])
    state, _ = env.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        state, reward, terminated, truncated, _ = env.step(policy[state])
    return reward


def test_code_for_frozen_lake_runs_unchanged():
    assert frozen_lake_homework(gym.make("FrozenLake-v1", is_slippery=False)) == 1
    assert frozen_lake_homework(gym.make(ID, reward="sparse")) == 1


@pytest.mark.parametrize("clone", [copy.copy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_as_the_original_would(clone):
    def play(env):
        return [env.step(n % 4)[:4] for n in range(30)], env.reset()[0], env.P[7]

    env = make(size=(2, 4), slip=0.5, goal="spiral")
    env.reset(seed=0)
    env.step(0)
    assert play(clone(env)) == play(env)
    assert len(pickle.dumps(env)) < 10_000  # the tables stay behind


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": (2, 5)}, "size must be at most 9 cells"),
        ({"slip": 1.5}, "slip must be a finite number from 0 to 1"),
        ({"observation": "onehot"}, "not 'observation'"),
        ({"mask_undo": True}, "not 'mask_undo'"),
        ({"is_slippery": True}, "'slip'.*not 'is_slippery'"),
    ],
)
def test_a_bad_argument_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda env: env.board_of(-1), ValueError, "state must be a whole number from 0 to 359"),
        (lambda env: env.state_of("2 1 3/4 5 0"), ValueError, "unsolvable"),
        (lambda env: env.state_of(Board.goal((3, 2))), ValueError, "3x2, not 2x3"),
        (lambda env: env.optimal_values(1.1), ValueError, "gamma"),
        (lambda env: env.step(4), ValueError, "action"),  # though it would have slipped
        (lambda env: env.step(0), ResetNeeded, "reset"),
        (lambda env: env.P[360], KeyError, "360"),
        (lambda env: env.P[0][-1], KeyError, "-1"),
        (lambda env: setattr(env, "slip", 0), AttributeError, "slip cannot be changed"),
    ],
)
def test_a_bad_call_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(make(slip=1))


def test_a_policy_of_floats_and_the_attribute_s_work_as_in_frozenlake():
    env = gym.make(ID)
    state, _ = env.reset(seed=0)
    assert env.unwrapped.s == state
    env.unwrapped.s = 5
    action = np.full(360, 2.0)[5]
    [(_, after, reward, solved)] = env.unwrapped.P[5][action]
    assert env.step(action)[:3] == (after, reward, solved)
    with pytest.raises(ValueError, match="action"):
        env.step(1.5)
