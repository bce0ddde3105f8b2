import copy
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from hypothesis import given, settings
from hypothesis import strategies as st
from puzzle.env.comparing import (
    SEEDS,
    arrays_in,
    assert_same,
    env_arguments,
    own_seeds,
    scribble_on,
)

from slide_env import Board, scramble

COUNT = 4
each_mode = pytest.mark.parametrize("mode", AutoresetMode)


def native(mode=AutoresetMode.NEXT_STEP, **arguments):
    return gym.make_vec("SlidePuzzle-v0", COUNT, autoreset_mode=mode, **arguments)


def synced(mode=AutoresetMode.NEXT_STEP, **arguments):
    makers = [lambda: gym.make("SlidePuzzle-v0", **arguments)] * COUNT
    return SyncVectorEnv(makers, autoreset_mode=mode)


def reset_both(ours, theirs, seed=None, **options):
    # Each gets a dict of its own, as SyncVectorEnv pops reset_mask.
    expected = theirs.reset(seed=own_seeds(seed, COUNT), options=dict(options))
    assert_same(ours.reset(seed=seed, options=dict(options)), expected)


def step_both(ours, theirs, steps, rng):
    for actions in rng.integers(4, size=(steps, COUNT)):
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        done = result[2] | result[3]
        if done.any() and ours.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            reset_both(ours, theirs, reset_mask=done)


@each_mode
@settings(max_examples=40)
@given(env_arguments(any_goal=True), SEEDS, st.sampled_from([None, 3]))
def test_it_behaves_as_sync_vector_env(mode, arguments, seed, time_limit):
    arguments["max_episode_steps"] = time_limit
    ours, theirs = native(mode, **arguments), synced(mode, **arguments)
    assert ours.observation_space == theirs.observation_space
    assert ours.single_observation_space == theirs.single_observation_space
    assert (ours.action_space, ours.metadata) == (theirs.action_space, theirs.metadata)
    rng, some = np.random.default_rng(seed), np.array([True, False, True, False])
    board = scramble(arguments["size"], 2, 0, goal=arguments["goal"])[0]
    for options in [
        {"seed": seed},
        {"reset_mask": some},
        {"reset_mask": ~some, "seed": seed + 9, "scramble_depth": (2, 5)},
        {"seed": [3, None, 3, 2**64], "board": board},
    ]:
        reset_both(ours, theirs, **options)
        step_both(ours, theirs, 10, rng)
        assert_same(ours.action_masks(), np.stack(theirs.call("action_masks")))


def test_uniform_boards_and_walks_match_the_single_env_on_many_rectangles():
    for size, depth in itertools.product(
        itertools.product([2, 3, 4, 9, 15], repeat=2), ["uniform", 300]
    ):
        for goal in (None, "spiral"):
            arguments = {"size": size, "goal": goal, "scramble_depth": depth}
            reset_both(native(**arguments), synced(**arguments), seed=1)


@each_mode
def test_the_setters_last_through_autoresets(mode):
    ours, theirs = native(mode), synced(mode)
    reset_both(ours, theirs, seed=0)
    for name, value in [("set_scramble_depth", (30, 31)), ("set_max_steps", 2)]:
        getattr(ours, name)(value)
        theirs.call(name, value)
    step_both(ours, theirs, 8, np.random.default_rng(0))
    assert set(ours.reset()[1]["scramble_depth"]) <= {30, 31}


def test_a_long_reset_in_parts_gives_the_same_boards():
    count, depth = 501, 100_000  # one more than goes into a call of the kernel
    boards = gym.make_vec("SlidePuzzle-v0", count, scramble_depth=depth).reset(seed=range(count))[0]
    assert [Board(boards[env]) for env in (499, 500)] == [
        scramble(3, depth, s)[0] for s in (499, 500)
    ]


def test_the_mode_belongs_to_each_instance_and_may_be_given_by_value():
    every = [gym.make_vec("SlidePuzzle-v0", 2), native("SameStep"), native("Disabled")]
    assert [envs.autoreset_mode for envs in every] == list(AutoresetMode)
    assert [envs.metadata["autoreset_mode"] for envs in every] == list(AutoresetMode)
    assert not any(isinstance(envs, SyncVectorEnv) for envs in every)


@pytest.mark.parametrize("size", [2, (2, 3), 4])
def test_one_board_or_one_for_each_env(size):
    # With four envs, 2x2 and 4x4 are the sizes where rows could be taken for boards.
    boards = [scramble(size, depth, 0)[0] for depth in range(1, COUNT + 1)]
    flat, envs = np.array([board.tiles for board in boards]), native(size=size)
    grids = flat.reshape(COUNT, *boards[0].shape)
    for many in (flat, flat.tolist(), np.asfortranarray(flat), grids, boards):
        assert (envs.reset(options={"board": many})[0] == flat).all()
    for one in (flat[2], grids[2], grids[2].tolist(), boards[2], str(boards[2])):
        assert (envs.reset(options={"board": one})[0] == flat[2]).all()
    only_first = {"board": flat, "reset_mask": np.arange(COUNT) == 0}
    assert (envs.reset(options=only_first)[0] == flat[[0, 2, 2, 2]]).all()


def test_the_callers_options_and_boards_are_left_alone():
    envs = native()
    boards = envs.reset(seed=0)[0].astype(np.uint8)
    options = {"reset_mask": np.ones(COUNT, bool), "board": boards}
    before = copy.deepcopy(options)
    envs.reset(options=options)
    envs.step(envs.action_masks().argmax(axis=1))
    assert_same(options, before)


@each_mode
def test_gymnasiums_wrappers_count_its_episodes(mode):
    envs = DictInfoToList(RecordEpisodeStatistics(native(mode, scramble_depth=30, max_steps=3)))
    envs.reset(seed=0)
    for _ in range(3):
        infos = envs.step(np.zeros(COUNT, int))[4]
    assert [(info["episode"]["r"], info["episode"]["l"]) for info in infos] == [(-3, 3)] * COUNT


@each_mode
def test_the_caller_owns_every_array(mode):
    envs, untouched = native(mode, max_steps=2), native(mode, max_steps=2)
    for _ in range(2):
        scribble_on(envs.reset(seed=0))
        untouched.reset(seed=0)
        for _ in range(2):
            result = (*envs.step([1] * COUNT), envs.action_masks())
            assert_same(result, (*untouched.step([1] * COUNT), untouched.action_masks()))
            pairs = itertools.combinations(arrays_in(result), 2)
            assert not any(np.shares_memory(*pair) for pair in pairs)
            scribble_on(result)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_in_mid_episode_goes_on_alike(clone):
    envs = native(max_steps=2, mask_undo=True)
    envs.reset(seed=0)
    for action in (1, 3):
        envs.step([action] * COUNT)
    step_both(envs, clone(envs), 9, np.random.default_rng(0))


def test_envs_in_several_threads_do_not_disturb_each_other():
    def play(seed):
        envs = gym.make_vec("SlidePuzzle-v0", 2000, scramble_depth=200, max_steps=2)
        return [envs.reset(seed=seed), *(envs.step(np.full(2000, move)) for move in (1, 3, 0, 2))]

    with ThreadPoolExecutor(3) as pool:
        assert_same(list(pool.map(play, range(6))), list(map(play, range(6))))


def test_actions_may_have_any_integer_type_and_layout():
    actions = np.array([0, 1, 2, 3])
    forms = [actions, actions.tolist(), actions.astype(np.uint8), actions.astype(">i2")]
    forms += [np.repeat(actions, 2)[::2], np.broadcast_to(actions, COUNT)]
    envs, start = native(), Board([[1, 2, 3], [4, 0, 6], [7, 5, 8]])
    for form in forms:
        envs.reset(options={"board": start})
        assert list(map(Board, envs.step(form)[0])) == list(map(start.move, actions))


def test_text_frames_match_the_single_envs():
    ours, theirs = native(render_mode="ansi"), synced(render_mode="ansi")
    reset_both(ours, theirs, seed=0)
    assert ours.render() == theirs.render()


def test_an_ended_env_must_be_reset_when_autoreset_is_disabled():
    envs = native(AutoresetMode.DISABLED, max_steps=1)
    envs.reset(seed=0)
    envs.step([0] * COUNT)
    envs.reset(options={"reset_mask": np.arange(COUNT) != 2})
    with pytest.raises(ResetNeeded, match="env 2 has ended"):
        envs.step([0] * COUNT)


@pytest.mark.parametrize(
    "use",
    [
        lambda envs: envs.step([0] * COUNT),
        lambda envs: envs.action_masks(),
        lambda envs: envs.reset(options={"reset_mask": np.arange(COUNT) == 0}),
    ],
)
def test_a_whole_reset_comes_first(use):
    with pytest.raises(ResetNeeded):
        use(native())
