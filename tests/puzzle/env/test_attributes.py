"""The env in other people's code: attributes, copies, generators, specs and signatures."""

import copy
import dataclasses
import inspect
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from puzzle.env.comparing import assert_same

from slide_agents import make_vec_env
from slide_env import Board, scramble, text, wrappers, write_boards
from slide_env.env import EnvArguments, SlidePuzzleEnv, SlidePuzzleVectorEnv
from slide_env.env.config import ARGUMENTS

BOARDS = [scramble(3, depth, 0)[0] for depth in (2, 5, 9)]
FLAT = np.array([board.tiles for board in BOARDS])
GIVEN = {
    "size": (2, 3),
    "goal": Board.goal((2, 3), "spiral"),
    "scramble_depth": (2, 5),
    "exact_depth": True,
    "start_boards": None,
    "observation": "pixels",
    "image": np.zeros((8, 8, 3), np.uint8),
    "image_size": 18,
    "image_fit": "spgym",
    "pool_size": 1,
    "pool_seed": 3,
    "reward": "sparse",
    "invalid_penalty": 0.5,
    "mask_undo": True,
    "max_steps": 7,
    "max_distance": 6,
    "render_mode": "ansi",
}
SETTABLE = {"scramble_depth": 25, "max_steps": 1, "render_mode": "ansi"}


def single(**arguments):
    return gym.make("SlidePuzzle-v0", **arguments)


def vector(**arguments):
    return gym.make_vec("SlidePuzzle-v0", 2, **arguments)


def sb3(**arguments):
    return make_vec_env(2, **arguments)


each_env = pytest.mark.parametrize("make", [single, vector, sb3])


def begin(env):
    if hasattr(env, "step_wait"):
        env.seed(0)
        return env.reset()
    return env.reset(seed=0)


def play(env):
    """Each action once, less SB3's infos, which hold the time."""
    count = getattr(env, "num_envs", None)
    return [env.step([action] * count if count else action)[:-1] for action in range(4)]


@each_env
def test_every_argument_reads_back(make):
    env = make(**GIVEN)
    assert_same({name: getattr(env, name) for name in ARGUMENTS}, GIVEN)
    env = make(start_boards=FLAT)
    assert (env.start_boards, env.scramble_depth, env.size) == (tuple(BOARDS), None, 3)
    assert make(scramble_depth="uniform").scramble_depth == "uniform"


def test_every_argument_reads_back_under_wrappers_that_have_its_name():
    env = gym.wrappers.ClipReward(gym.wrappers.FlattenObservation(single(**GIVEN)), -1, 1)
    assert_same({name: getattr(env.unwrapped, name) for name in ARGUMENTS}, GIVEN)


@each_env
def test_a_setting_takes_effect_as_if_it_had_been_given(make):
    env, twin = make(), make(**SETTABLE)
    for name, value in SETTABLE.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            setattr(env, name, 0)
        setattr(env, name, value)
        assert getattr(env, name) == value
    assert_same(*([begin(one), play(one), one.render()] for one in (env, twin)))


@each_env
def test_every_other_argument_is_refused_by_name(make):
    env, twin = make(), make()
    for name in sorted(set(ARGUMENTS) - set(SETTABLE)):
        with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
            setattr(env, name, (GIVEN | {"start_boards": BOARDS})[name])
        setattr(env, name, getattr(env, name))  # no change, so nothing is lost
    assert_same(*([begin(one), play(one)] for one in (env, twin)))


def test_the_batched_envs_own_arguments():
    envs, twin = vector(), vector(autoreset_mode="SameStep", max_episode_steps=2)
    envs.autoreset_mode, envs.max_episode_steps = "SameStep", 2
    assert envs.metadata["autoreset_mode"] is envs.autoreset_mode is AutoresetMode.SAME_STEP
    assert envs.max_episode_steps == 2
    assert_same(*([begin(one), play(one)] for one in (envs, twin)))
    for one, name in [(envs, "num_envs"), (sb3(), "num_envs")]:
        with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
            setattr(one, name, 3)


def test_the_libraries_setters_reach_the_env():
    env = gym.wrappers.RecordEpisodeStatistics(single())
    env.set_wrapper_attr("scramble_depth", 25)
    assert env.reset()[1]["scramble_depth"] == 25
    envs = vector(vectorization_mode="sync", max_episode_steps=5)
    envs.set_attr("scramble_depth", 25)
    assert envs.reset()[1]["scramble_depth"].tolist() == [25, 25]

    envs = sb3()
    envs.set_attr("scramble_depth", 25)
    envs.env_method("set_wrapper_attr", "max_steps", 3)
    envs.reset()
    assert [info["scramble_depth"] for info in envs.reset_infos] == [25, 25]
    assert envs.get_attr("max_steps") == [3, 3]
    with pytest.raises(ValueError, match="all the envs"):
        envs.set_attr("max_steps", 1, indices=0)
    with pytest.raises(AttributeError, match="reward cannot be changed"):
        envs.set_attr("reward", "sparse")


@pytest.mark.parametrize(
    ("make", "wrap"),
    [
        *[(make, lambda env: env) for make in (single, vector, sb3)],
        (single, wrappers.Oracle),
        (single, wrappers.MaskInObservation),
        (single, lambda env: wrappers.GoalConditioned(env, random_goals=True)),
        (vector, lambda envs: wrappers.vector.GoalConditioned(envs, random_goals=True)),
    ],
)
def test_a_shallow_copy_plays_on_alike_and_by_itself(make, wrap):
    env, untouched = (wrap(make(max_steps=2)) for _ in range(2))
    begin(env), begin(untouched)
    other = copy.copy(env)
    expected = [play(untouched), untouched.reset()]
    assert_same([play(other), other.reset()], expected)
    other.unwrapped.max_steps = 1
    assert_same([play(env), env.reset()], expected)


@pytest.mark.parametrize("make", [single, vector])
def test_an_assigned_generator_decides_the_next_scrambles(make):
    def boards(first_seed, generator_seed):
        env = make(size=4, scramble_depth="uniform")
        seeded = env.reset(seed=first_seed)
        env.np_random = np.random.default_rng(generator_seed)
        drawn = [env.reset()[0].tolist() for _ in range(2)]
        assert_same(env.reset(seed=first_seed), seeded)
        return drawn

    assert boards(0, 5) == boards(1, 5) != boards(0, 6)
    with pytest.raises(ValueError, match="np_random must be a numpy Generator"):
        make().np_random = 5


@pytest.mark.parametrize("make", [single, vector])
def test_the_spec_goes_through_json_and_makes_the_same_env(make, tmp_path):
    write_boards(tmp_path / "boards.txt", BOARDS)
    forms = [BOARDS, FLAT, list(FLAT), BOARDS[0], (one for one in BOARDS), tmp_path / "boards.txt"]
    cases = [{"start_boards": form} for form in forms]
    cases += [{"goal": Board.goal(3, "spiral")}, {"goal": FLAT[0], "size": np.int64(3)}]
    for arguments in cases:
        env = make(**arguments)
        spec = EnvSpec.from_json(env.spec.to_json())
        twin = gym.make(spec) if make is single else gym.make_vec(spec)
        assert (twin.start_boards, twin.goal) == (env.start_boards, env.goal)
        assert_same(begin(twin), begin(env))


def test_endless_start_boards_are_refused():
    with pytest.raises(ValueError, match="start_boards yields more than 500,000 boards"):
        single(start_boards=itertools.cycle(BOARDS))


@pytest.mark.parametrize("kind", [SlidePuzzleEnv, SlidePuzzleVectorEnv, make_vec_env])
def test_the_signature_lists_every_argument(kind):
    listed = inspect.signature(kind).parameters
    for field in dataclasses.fields(EnvArguments):
        assert listed[field.name].default == field.default


@each_env
def test_the_config_takes_a_setting_or_refuses_it(make):
    env, twin = make(), make(max_steps=1, render_mode="ansi")
    with pytest.raises(AttributeError, match=r"config.* has no setter"):
        env.config = make(reward="sparse").config
    for name in sorted({*ARGUMENTS, "rewards", "starts"} - {"max_steps", "render_mode"}):
        with pytest.raises(AttributeError, match=f"config.{name} cannot be changed"):
            setattr(env.config, name, GIVEN.get(name))
    with pytest.raises(ValueError, match="max_steps must be"):
        env.config.max_steps = 0
    env.config.max_steps, env.config.render_mode = 1, "ansi"
    assert_same(*([begin(one), play(one), one.render()] for one in (env, twin)))


@each_env
def test_a_pickle_holds_the_settings_as_they_are_now(make):
    env = make(exact_depth=True)
    env.scramble_depth, env.max_steps = "uniform", 2
    twin = pickle.loads(pickle.dumps(env))
    assert_same(*([begin(one), play(one)] for one in (env, twin)))


@each_env
def test_minaris_option_is_accepted(make):
    env, options = make(), {"minari_autoseed": False, "board": BOARDS[0]}
    if make is sb3:
        env.set_options(options)
    observation = env.reset() if make is sb3 else env.reset(options=options)[0]
    assert (observation == FLAT[0]).all()


def test_an_unknown_argument_is_refused_in_pythons_own_words():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        single(frameskip=1)


def test_a_subclass_may_use_an_arguments_name_for_its_own_ends():
    class Keeping(SlidePuzzleEnv):
        def step(self, action):
            self.observation, self.reward, *rest = super().step(action)
            return self.observation, self.reward, *rest

    env = Keeping()
    env.reset(seed=0)
    assert env.step(0)[1] == env.reward == -1
    assert env.size == 3
    assert type(twin := copy.deepcopy(env)) is Keeping
    assert twin.reward == -1


def test_a_copy_of_text_play_has_its_own_board():
    env = text.TextPlay(gym.make("SlidePuzzle-v0"))
    env.reset(options={"board": "1 2 3/4 0 6/7 5 8"})
    assert copy.copy(env).step("U L")[2]
    assert env.unwrapped.board == Board.parse("1 2 3/4 0 6/7 5 8")
