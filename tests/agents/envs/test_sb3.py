import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given, settings
from puzzle.env.comparing import SEEDS, assert_same, env_arguments, scribble_on
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from slide_agents import make_vec_env
from slide_env import Board, scramble

COUNT = 3


def pair(seed, **arguments):
    theirs = DummyVecEnv([lambda: Monitor(gym.make("SlidePuzzle-v0", **arguments))] * COUNT)
    return make_vec_env(COUNT, theirs.seed(seed), **arguments), theirs


def timeless(result):
    for info in result[3]:
        if "episode" in info:
            assert info["episode"].pop("t") >= 0
    return result


def play_both(ours, theirs, steps=12):
    assert_same(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(4, size=(steps, COUNT)):
        assert_same(ours.reset_infos, theirs.reset_infos)
        assert_same(get_action_masks(ours), get_action_masks(theirs))
        result = timeless(ours.step(actions))
        assert_same(result, timeless(theirs.step(actions)))
        scribble_on(result)  # SB3 itself changes the rewards in place


@settings(max_examples=40)
@given(env_arguments(any_goal=True), SEEDS)
def test_it_behaves_as_a_dummy_vec_env_of_monitored_envs(arguments, seed):
    ours, theirs = pair(seed, **arguments)
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    board = scramble(arguments["size"], 2, 0, goal=arguments["goal"])[0]
    for options in (None, {"board": board}, [{"scramble_depth": 4}, {}, {"board": board}], None):
        for envs in (ours, theirs):
            envs.set_options(options)
        if isinstance(options, list):
            ours.seed(theirs.seed(seed + 7))
        play_both(ours, theirs)


def test_it_behaves_alike_under_sb3s_wrappers():
    both = pair(0, observation="onehot", max_steps=3)
    play_both(*(VecNormalize(VecFrameStack(envs, 2)) for envs in both))


def test_an_observation_outlives_the_next_step():
    envs = make_vec_env(COUNT, 0, max_steps=1)
    results = [envs.reset(), envs.step([1] * COUNT)]
    kept = copy.deepcopy(results)
    envs.step([3] * COUNT)
    assert_same(results, kept)


def test_the_setters_last():
    ours, theirs = pair(0)
    for envs in (ours, theirs):
        assert envs.env_method("set_scramble_depth", 25) == [None] * COUNT
        envs.env_method("set_max_steps", max_steps=2)
    play_both(ours, theirs)
    assert [info["scramble_depth"] for info in ours.reset_infos] == [25] * COUNT


def test_attributes_and_indices():
    ours, theirs = pair(0, render_mode="ansi")
    assert is_masking_supported(ours)
    assert ours.has_attr("board")
    assert not ours.has_attr("compute_reward")
    boards = list(map(Board, ours.reset()))
    theirs.reset()
    assert ours.get_attr("board") == ours.env_method("get_wrapper_attr", "board") == boards
    assert ours.get_attr("board", [-1, 0]) == [boards[2], boards[0]]
    for name in ("action_masks", "render"):
        assert_same(ours.env_method(name, indices=1), theirs.env_method(name, indices=1))
    assert_same(ours.get_attr("action_masks")[2](), theirs.get_attr("action_masks")[2]())
    for use in (ours.get_attr, ours.env_method, lambda name: ours.set_attr(name, 1)):
        with pytest.raises(AttributeError, match="no_such_name"):
            use("no_such_name")


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda envs: envs.step([0, 1, 4]), r"actions\[2\] must be"),
        (lambda envs: envs.step([0, 1]), "3 whole numbers"),
        (lambda envs: envs.seed(-1), "seed must be"),
        (lambda envs: envs.set_options({"board": Board.goal(3)}), "already solved"),
        (lambda envs: envs.set_options([{}, {}, {"scramble_depth": 0}]), "scramble_depth must"),
        (lambda envs: envs.set_options([{}]), "a list of 3"),
        (lambda envs: envs.env_method("set_scramble_depth", 0), "scramble_depth must"),
        (lambda envs: envs.env_method("set_max_steps", 1, indices=[0]), "all the envs"),
        (lambda envs: envs.get_attr("board", 3), "indices must be env numbers from 0 to 2"),
    ],
)
def test_bad_input_changes_nothing(attempt, cause):
    ours, theirs = pair(0, max_steps=4)
    play_both(ours, theirs, steps=1)
    with pytest.raises(ValueError, match=cause):
        attempt(ours)
    assert_same(timeless(ours.step([1] * COUNT)), timeless(theirs.step([1] * COUNT)))
    play_both(ours, theirs)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"n_envs": 0}, "n_envs must be"),
        ({"n_envs": 10**12}, "n_envs=.*the limit here is"),
        ({"n_envs": 10**5, "scramble_depth": 100_000}, "n_envs=.*would walk"),
        ({"n_envs": 2, "seed": 0.5}, "seed must be"),
        ({"n_envs": 2, "size": 1}, "size must be"),
        ({"n_envs": 2, "autoreset_mode": "SameStep"}, "unknown argument"),
    ],
)
def test_a_bad_argument_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make_vec_env(**arguments)


def test_reset_comes_first():
    with pytest.raises(ResetNeeded):
        make_vec_env(1).step([0])


def test_seeding_leaves_numpys_global_state_alone():
    before = np.random.get_state()  # noqa: NPY002
    make_vec_env(2).seed()
    assert_same(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.filterwarnings("error")
def test_stock_maskable_ppo_learns():
    puzzle = {"size": (2, 3), "scramble_depth": "uniform", "observation": "onehot"}
    puzzle |= {"reward": "sparse", "mask_undo": True, "max_steps": 30}
    envs = make_vec_env(128, **puzzle)
    tuning = {"n_steps": 16, "batch_size": 512, "learning_rate": 5e-3, "n_epochs": 4, "gamma": 0.95}
    model = MaskablePPO("MlpPolicy", envs, seed=0, device="cpu", **tuning)

    def solve_rate():
        return evaluate_policy(model, make_vec_env(400, 10_000, **puzzle), 400)[0]

    assert solve_rate() < 0.4
    model.learn(50_000)
    assert solve_rate() > 0.8


def test_a_mix_of_sizes_plays_as_its_parts_do():
    arguments = {"observation": "view", "scramble_depth": 2, "max_steps": 3}
    mix = make_vec_env(5, seed=[1, 2, 3, 4, 5], sizes=[4, "2x3"], **arguments)
    parts = [
        make_vec_env(3, seed=[1, 2, 3], size=4, **arguments),
        make_vec_env(2, seed=[4, 5], size=(2, 3), **arguments),
    ]
    assert (mix.reset() == np.concatenate([part.reset() for part in parts])).all()
    for actions in np.random.default_rng(0).integers(4, size=(12, 5)):
        mix = pickle.loads(pickle.dumps(mix))
        one, other = parts[0].step(actions[:3]), parts[1].step(actions[3:])
        *arrays, infos = mix.step(actions)
        for index, array in enumerate(arrays):
            assert (array == np.concatenate([one[index], other[index]])).all()
        assert [info["manhattan"] for info in infos] == [i["manhattan"] for i in one[3] + other[3]]
    assert (mix.env_method("action_masks")[4] == parts[1].action_masks()[1]).all()
    mix.set_attr("scramble_depth", 7)
    assert mix.get_attr("scramble_depth") == [7] * 5
    assert mix.get_attr("size", [0, -1]) == [(4, 4), (2, 3)]


@pytest.mark.parametrize("arguments", [{}, {"observation": "view", "size": 4}])
def test_a_mix_of_sizes_needs_the_view_and_no_size(arguments):
    with pytest.raises(ValueError, match="sizes takes the place of size, and needs"):
        make_vec_env(4, sizes=[3, 4], **arguments)
