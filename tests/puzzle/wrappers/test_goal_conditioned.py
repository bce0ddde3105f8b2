from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from puzzle.env.comparing import assert_same, scribble_on
from stable_baselines3 import DQN, HerReplayBuffer
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from slide_env import Action, Board, distance
from slide_env.wrappers import GoalConditioned, Oracle

each_reward = pytest.mark.parametrize(
    ("reward", "there", "elsewhere"), [("step", 0.0, -1.0), ("sparse", 1.0, 0.0)]
)


def make(**arguments):
    return GoalConditioned(gym.make("SlidePuzzle-v0", **arguments))


@each_reward
@pytest.mark.parametrize("observation", ["tiles", "onehot", "pixels"])
def test_an_episode(observation, reward, there, elsewhere):
    def as_goal(board):
        tiles = np.array(board.tiles, np.int32)
        return np.eye(4, dtype=np.float32)[tiles].ravel() if observation == "onehot" else tiles

    arguments = {"size": 2, "observation": observation, "reward": reward}
    env, plain = make(**arguments), gym.make("SlidePuzzle-v0", **arguments)
    for one in (env, plain):
        scribble_on(one.reset(options={"board": [[0, 1], [3, 2]]}))
    for action, earned in [(Action.DOWN, elsewhere), (Action.LEFT, elsewhere), (Action.UP, there)]:
        ours, theirs = env.step(action), plain.step(action)
        goals = {"achieved_goal": as_goal(plain.board), "desired_goal": as_goal(Board.goal(2))}
        assert_same(ours, ({"observation": theirs[0], **goals}, earned, *theirs[2:]))
        assert ours[0] in env.observation_space
        assert_same(env.compute_reward(*goals.values(), ours[4]), earned)
        scribble_on(ours)


@each_reward
def test_compute_reward_takes_batches_and_any_goal(reward, there, elsewhere):
    boards = np.array([[1, 2, 0, 3], [0, 2, 1, 3], [1, 2, 3, 0]])
    env = make(size=2, reward=reward)
    rewards = env.compute_reward(boards, boards[[0, 2, 1]], [{}] * 3)
    assert rewards.tolist() == [there, elsewhere, elsewhere]
    assert (env.compute_reward(boards[:, None], boards, None) == elsewhere + np.eye(3)).all()
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 4\)"):
        env.compute_reward(boards, boards[:, :1], None)


@each_reward
def test_hers_relabelled_goals_get_the_right_rewards(reward, there, elsewhere):
    env = make(reward=reward, scramble_depth=30, max_steps=10)
    model = DQN(
        "MultiInputPolicy", env, buffer_size=200, replay_buffer_class=HerReplayBuffer, seed=0
    )
    sample = model.learn(100).replay_buffer.sample(500)
    achieved = sample.next_observations["achieved_goal"]
    reached = (achieved == sample.observations["desired_goal"]).all(dim=1).numpy()
    assert 0 < reached.mean() < 1
    assert sample.rewards.ravel().tolist() == np.where(reached, there, elsewhere).tolist()


@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped")
def test_it_passes_both_checkers():
    check_env(make(), skip_render_check=True)
    sb3_check_env(make(observation="onehot"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"reward": "manhattan"}, "needs reward='step' or 'sparse'"),
        ({"reward": "misplaced"}, "needs reward='step' or 'sparse'"),
        ({"invalid_penalty": 1}, "needs invalid_penalty=0"),
    ],
)
def test_a_reward_that_goals_alone_cannot_give_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make(**arguments)


def test_a_vector_env_is_refused():
    with pytest.raises(ValueError, match="GoalConditioned wraps a single env"):
        GoalConditioned(gym.make_vec("SlidePuzzle-v0", 2))


def renaming(**arguments):
    return GoalConditioned(gym.make("SlidePuzzle-v0", **arguments), random_goals=True)


def test_the_desired_goal_is_the_envs():
    assert Board(make(goal="spiral").reset()[0]["desired_goal"]) == Board.goal(3, "spiral")


@pytest.mark.parametrize("observation", ["tiles", "onehot", "pixels"])
def test_random_goals_rename_the_envs_own_episodes(observation):
    def tiles(goal):
        return goal.reshape(9, -1).argmax(axis=1) if observation == "onehot" else goal

    arguments = {"goal": "spiral", "observation": observation, "scramble_depth": (2, 9)}
    env, plain = Oracle(renaming(**arguments)), Oracle(gym.make("SlidePuzzle-v0", **arguments))
    desired = set()
    for seed in (0, None, None):
        (seen, info), (_, expected) = env.reset(seed=seed), plain.reset(seed=seed)
        assert_same(info, expected)
        goal, board = (Board(tiles(seen[key])) for key in ("desired_goal", "achieved_goal"))
        assert goal.tiles[4] == 0
        assert distance(board, goal=goal) == info["distance"]
        desired.add(goal)
        twin = gym.make("SlidePuzzle-v0", **arguments | {"goal": goal})
        assert_same(seen["observation"], twin.reset(options={"board": board})[0])
        while info["distance"]:
            action = info["optimal_actions"].argmax()
            seen, reward, terminated, _, info = env.step(action)
            assert_same(seen["observation"], twin.step(action)[0])
            assert (Board(tiles(seen["desired_goal"])), reward) == (goal, terminated - 1)
        assert Board(tiles(seen["achieved_goal"])) == goal
    assert len(desired) == 3


def test_random_goals_follow_the_seed_and_are_even_and_independent_of_the_board():
    env = renaming(size=2, scramble_depth=1)
    assert_same(env.reset(seed=3), gym.make(env.spec).reset(seed=3))
    goals = (tuple(env.reset(seed=seed)[0]["desired_goal"]) for seed in range(1200))
    counts = Counter((goal, env.unwrapped.board) for goal in goals)
    assert len(counts) == 6 * 2
    assert all(55 < count < 145 for count in counts.values())  # about five standard deviations


def test_an_autoreset_underneath_pays_nothing_and_draws_a_new_goal():
    inner = gym.wrappers.Autoreset(gym.make("SlidePuzzle-3x3-v0", max_steps=1))
    env = GoalConditioned(inner, random_goals=True)
    env.reset(seed=0)
    (last, paid, *_), (first, free, *_) = env.step(0), env.step(0)
    assert (paid, free) == (-1, 0)
    assert last["desired_goal"].tolist() != first["desired_goal"].tolist()


def test_random_goals_refuse_what_they_would_undo():
    doubled = gym.wrappers.TransformObservation(gym.make("SlidePuzzle-v0"), lambda x: 2 * x, None)
    with pytest.raises(ValueError, match="TransformObservation has changed: put it outside"):
        GoalConditioned(Oracle(doubled), random_goals=True)
    with pytest.raises(ValueError, match="random_goals must be True or False"):
        GoalConditioned(gym.make("SlidePuzzle-v0"), random_goals="no")
