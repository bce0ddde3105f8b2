import copy
import hashlib
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from slide_env import Board
from slide_env.render.pixels import Pictures

NOISE = np.random.default_rng(0).integers(1, 256, (84, 84, 3), np.uint8)


def goal_tiles(shape):
    return np.array(Board.goal(shape).tiles, np.uint8)


def shuffled(shape, count):
    tiles = np.tile(goal_tiles(shape), (count, 1))
    return np.random.default_rng(1).permuted(tiles, axis=1)


@pytest.fixture
def greys(tmp_path):
    """A folder with more pictures than are read at once. Picture `n` is the grey `n + 1`."""
    for number in range(40):
        Image.new("L", (9, 7), number + 1).save(tmp_path / f"{number:02}.png")
    return tmp_path


def test_the_goal_is_the_picture_with_a_black_corner():
    expected = NOISE.copy()
    expected[56:, 63:] = 0
    assert np.array_equal(Pictures((3, 4), NOISE, 84).one(goal_tiles((3, 4)), 0), expected)


def test_each_cell_shows_its_tiles_piece():
    frame = Pictures((2, 2), NOISE, 84).one(np.array([3, 0, 2, 1], np.uint8), 0)
    assert np.array_equal(frame[:42, :42], NOISE[42:, :42])
    assert not frame[:42, 42:].any()
    assert np.array_equal(frame[42:, :42], NOISE[:42, 42:])
    assert np.array_equal(frame[42:, 42:], NOISE[:42, :42])


def test_a_size_that_does_not_divide_leaves_an_even_black_border():
    white = np.full((5, 5), 255, np.uint8)
    frame = Pictures((5, 5), white, (84, 47)).one(np.roll(goal_tiles((5, 5)), 7), 0)
    rows, cols, _ = np.nonzero(frame)
    assert frame.shape == (84, 47, 3)
    assert (rows.min(), rows.max(), cols.min(), cols.max()) == (2, 81, 1, 45)


def test_on_every_size_of_board_all_numbered_tiles_differ():
    for shape in np.ndindex(14, 14):
        shape = rows, cols = (shape[0] + 2, shape[1] + 2)
        frame = Pictures(shape, None, 84).one(goal_tiles(shape), 0)
        inner = frame[84 % rows // 2 :, 84 % cols // 2 :][: 84 - 84 % rows, : 84 - 84 % cols]
        tiles = [tile for row in np.vsplit(inner, rows) for tile in np.hsplit(row, cols)]
        assert len({tile.tobytes() for tile in tiles}) == rows * cols, shape


def test_numbered_observations_never_change():
    digest = hashlib.sha256()
    for shape, size in [((2, 2), 84), ((4, 4), 84), ((5, 3), (64, 100)), ((15, 15), 84)]:
        digest.update(Pictures(shape, None, size).one(goal_tiles(shape), 0).tobytes())
    assert digest.hexdigest()[:16] == "849488a2581b5170"


@pytest.mark.parametrize(("shape", "size"), [((3, 3), 84), ((5, 2), (33, 51)), ((15, 15), 84)])
def test_a_batch_is_its_boards_one_by_one(greys, shape, size):
    Image.fromarray(NOISE).save(greys / "05.png")
    tiles, chosen = shuffled(shape, 200), np.arange(200, dtype=np.int32) * 7 % 40
    frames, single = Pictures(shape, greys, size).many(tiles, chosen), Pictures(shape, greys, size)
    assert np.array_equal(frames, [single.one(*pair) for pair in zip(tiles, chosen, strict=True)])
    assert frames[17].max() == 40
    assert single.many(tiles[:0], chosen[:0]).shape == (0, *single.frame_shape)


def test_frames_are_fresh():
    pictures, tiles = Pictures((3, 3), None, 84), shuffled((3, 3), 1)
    pictures.one(tiles[0], 0)[:] = 0
    pictures.many(tiles, np.zeros(1, int))[:] = 0
    assert pictures.one(tiles[0], 0).any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_copy_has_the_pictures_that_were_cut_and_those_that_were_not(greys, clone):
    pictures = clone(Pictures((3, 3), greys, 84))
    assert [pictures.one(goal_tiles((3, 3)), n).max() for n in (0, 39)] == [1, 40]


@pytest.mark.parametrize("size", [0, 11, (84, 11), 5000, 84.0, "84", (84, 84, 3), True])
def test_a_bad_image_size_is_refused(size):
    with pytest.raises(ValueError, match=r"image_size for a 3x3 board must be .* \(12, 12\)"):
        Pictures((3, 3), None, size)


def test_a_folder_that_cannot_fit_is_refused(greys, monkeypatch):
    monkeypatch.setattr("slide_env._utils.checks.free_memory", lambda: 100 << 20)
    with pytest.raises(ValueError, match=r"pictures in image=40 .* the limit here is 2"):
        Pictures((3, 3), greys, 4096)


def test_each_episode_draws_a_picture_and_the_vector_env_agrees(greys):
    arguments = {"observation": "pixels", "image": greys}
    envs = gym.make_vec("SlidePuzzle-v0", num_envs=12, **arguments)
    frames, _ = envs.reset(seed=list(range(12)))
    env = gym.make("SlidePuzzle-v0", **arguments)
    assert np.array_equal(frames, [env.reset(seed=seed)[0] for seed in range(12)])
    assert len({frame.max() for frame in frames}) > 5


def test_pixels_and_frames_need_no_heavy_library():
    script = """
import sys, gymnasium
env = gymnasium.make("slide_env:SlidePuzzle-v0", observation="pixels", render_mode="rgb_array")
env.reset(), env.step(0), env.render()
assert not {"numba", "torch", "pygame", "PIL"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
