"""Each release's pickled envs play on as they did. `record_envs.py` wrote them."""

import copy
import lzma
import pickle
import pickletools
from pathlib import Path

import gymnasium as gym
import pytest
from compatibility.record_envs import kinds, play

from slide_env import Board

STORED = Path(__file__).parent / "stored"
RELEASES = sorted(path.name for path in (STORED / "envs").iterdir())  # 2 wrote as 1 did
each_release = pytest.mark.parametrize("release", RELEASES)


def stored(release):
    return pickle.loads(lzma.decompress((STORED / "envs" / release).read_bytes()))


@each_release
def test_old_pickles_play_on_and_can_be_copied_and_stored_again(release):
    for name, (pickled, _, played) in stored(release).items():
        env = pickle.loads(pickled)
        for one in (copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env):
            assert play(name, one, len(played)) == played, name


@each_release
def test_old_pickles_render_and_have_their_arguments(release):
    envs = {name: pickle.loads(parts[0]).unwrapped for name, parts in stored(release).items()}
    assert envs["photo"].render().shape[2] == 3
    assert envs["photo"].image_size == (8, 10)
    assert len(envs["same step"].render()) == envs["same step"].num_envs == 3
    assert envs["same step"].max_episode_steps == 3
    assert envs["sb3"].render().count(".") == 3
    assert envs["start boards"].start_boards[0] == Board.parse("1 2 3/4 0 6/7 5 8")
    assert (envs["exact"].goal, envs["exact"].scramble_depth) == (Board.goal((2, 3)), (2, 5))
    assert envs["exact"].spec.kwargs["max_steps"] == envs["exact"].max_steps == 4


@each_release
def test_old_specs_make_envs(release):
    specs = {name: pickle.loads(parts[1]) for name, parts in stored(release).items()}
    assert gym.make(specs["start boards"]).unwrapped.invalid_penalty == 0.5
    assert gym.make(specs["pixel goals"]).reset()[0]["observation"].shape == (8, 8, 3)
    assert gym.make_vec(specs["same step"]).reset()[0].shape == (3, 9)


@pytest.mark.usefixtures("in_an_empty_folder")
def test_a_new_pickle_is_plain_data_and_outlives_its_picture():
    stable = ("single", "vector", "config", "attributes")
    for name, env in list(kinds()):
        Path("picture.png").unlink(missing_ok=True)
        env.reset()
        pickled = pickle.dumps(env)
        words = {word for _, word, _ in pickletools.genops(pickled) if isinstance(word, str)}
        named = {word.split(".")[2] for word in words if word.startswith("slide_env.env.")}
        assert named <= set(stable), name
        assert play(name, pickle.loads(pickled), 9) == play(name, env, 9), name
