import pickle
from functools import partial, reduce

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from puzzle.env.comparing import assert_same, own_seeds, scribble_on

from slide_env import Action, wrappers

COUNT = 4
RANDOM = ("GoalConditioned", {"random_goals": True})
MASK = ("MaskInObservation", {"observation_key": "obs", "mask_key": "mask", "dtype": np.float32})
ORACLE, GOALS = ("Oracle", {}), ("GoalConditioned", {})


def wrapped(env, module, stack):
    return reduce(lambda env, layer: getattr(module, layer[0])(env, **layer[1]), stack, env)


def native(stack, mode="NextStep", **arguments):
    envs = gym.make_vec("SlidePuzzle-v0", COUNT, autoreset_mode=mode, **arguments)
    return wrapped(envs, wrappers.vector, stack)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("stack", "arguments"),
    [
        ([ORACLE], {"goal": "spiral"}),
        ([ORACLE], {"size": 5, "max_episode_steps": 3}),
        ([MASK], {"mask_undo": True}),
        ([GOALS], {"size": (2, 3), "goal": "3 0 1/2 5 4", "reward": "sparse"}),
        ([MASK, GOALS], {"size": 2, "observation": "onehot"}),
        ([ORACLE, RANDOM, MASK], {"observation": "onehot", "goal": "blank-first"}),
        ([RANDOM, ORACLE], {"size": 2, "observation": "pixels", "image_size": 12}),
    ],
)
def test_each_equals_its_single_twin_step_for_step(mode, stack, arguments):
    arguments = arguments | {"scramble_depth": (1, 2), "max_steps": 4}
    single = partial(gym.make, "SlidePuzzle-v0", **arguments)
    theirs = SyncVectorEnv(
        [lambda: wrapped(single(), wrappers, stack)] * COUNT, autoreset_mode=mode
    )
    ours = native(stack, mode, **arguments)
    assert ours.observation_space == theirs.observation_space
    assert ours.single_observation_space == theirs.single_observation_space

    def reset_both(seed=None, **options):
        result = ours.reset(seed=seed, options=dict(options))
        assert_same(result, theirs.reset(seed=own_seeds(seed, COUNT), options=dict(options)))
        scribble_on(result)

    rng, endings = np.random.default_rng(0), np.zeros(2, int)
    some = np.array([True, False, True, False])
    for options in ({"seed": 2**64 - 2}, {"reset_mask": some}, {"seed": [3, None, 3, 8]}):
        reset_both(**options)
        for actions in rng.integers(4, size=(9, COUNT)):
            result = ours.step(actions)
            assert_same(result, theirs.step(actions))
            endings += result[2].sum(), result[3].sum()
            done = result[2] | result[3]
            scribble_on(result)
            if done.any() and mode is AutoresetMode.DISABLED:
                reset_both(reset_mask=done)
    assert endings.all()


def test_the_oracle_follows_a_reset_that_it_did_not_see_and_survives_pickling():
    envs = native([ORACLE], scramble_depth="uniform")
    envs.reset(seed=0)
    envs.unwrapped.reset(options={"board": "1 2 3/4 5 6/0 7 8"})
    for twin in (pickle.loads(pickle.dumps(envs)), envs):
        assert twin.step(np.array(list(Action)))[4]["regret"].tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize("name", wrappers.vector.__all__)
def test_other_envs_are_refused_with_advice(name):
    for env in (gym.make("SlidePuzzle-v0"), gym.make_vec("SlidePuzzle-v0", 2, "sync")):
        with pytest.raises(ValueError, match=rf"takes wrappers\.{name}"):
            getattr(wrappers.vector, name)(env)


@pytest.mark.parametrize(
    ("stack", "arguments", "cause"),
    [
        ([GOALS], {"reward": "manhattan"}, "needs reward='step' or 'sparse'"),
        ([MASK, RANDOM], {}, "MaskInObservation has changed: put it outside"),
        ([("MaskInObservation", {"dtype": str})], {}, "dtype must be"),
    ],
)
def test_bad_arguments_are_refused(stack, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        native(stack, **arguments)
