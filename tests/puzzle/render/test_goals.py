"""What is drawn under a goal other than the default."""

import pickle
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from slide_env import Board, Solution, palette, solve, write_gif
from slide_env.goals import as_goal
from slide_env.markup import board_html
from slide_env.render.frames import Painter
from slide_env.render.pixels import Pictures

NOISE = np.random.default_rng(0).integers(1, 256, (24, 24, 3), np.uint8)
SPIRAL = as_goal("spiral", (3, 3))
ONE_AWAY = Board.parse("1 2 3/0 8 4/7 6 5")
ALL_BUT_8 = [1, 1, 1, 0, 0, 1, 1, 1, 1]


def homes(frame):
    """Which cells of a 3x3 board hold the home colour, or nearly, as in a GIF."""
    is_home = np.abs(frame[: frame.shape[1]].astype(int) - palette.HOME).max(axis=2) < 20
    rows = np.array_split(is_home, 3)
    return [cell.mean() > 0.01 for row in rows for cell in np.array_split(row, 3, axis=1)]


def in_bold(html):
    tables = ElementTree.fromstring(html).iter("table")
    return ["".join(bold.text for bold in table.iter("b")) for table in tables]


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (2, 4), (4, 3)])
def test_the_picture_is_whole_at_any_goal(shape):
    rng, (height, width) = np.random.default_rng(1), (24 // side for side in shape)
    for _ in range(5):
        goal = as_goal(rng.permutation(shape[0] * shape[1]), shape)
        row, col = divmod(goal.blank, shape[1])
        expected = NOISE.copy()
        expected[row * height :, col * width :][:height, :width] = 0
        assert np.array_equal(Pictures(shape, NOISE, 24, goal).one(goal.tiles, 0), expected)


def test_a_copy_keeps_the_goal():
    options = {"observation": "pixels", "image": NOISE // 8, "render_mode": "rgb_array"}
    env = gym.make("SlidePuzzle-v0", goal="spiral", **options).unwrapped
    env.reset(seed=0)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), env.render())


def test_pictures_that_were_pickled_with_no_goal_have_the_default():
    pictures, opened = Pictures((3, 3), NOISE, 24), Pictures.__new__(Pictures)
    opened.__setstate__({k: v for k, v in pictures.__getstate__().items() if k != "_goal"})
    assert np.array_equal(opened.pieces(0, 8, 8), pictures.pieces(0, 8, 8))


@pytest.mark.parametrize("options", [{}, {"observation": "pixels", "image": NOISE // 8}])
def test_an_env_renders_home_by_its_goal(options):
    env = gym.make("SlidePuzzle-v0", goal="spiral", render_mode="rgb_array", **options)
    env.reset(options={"board": ONE_AWAY})
    assert homes(env.render()) == ALL_BUT_8


def test_a_gif_follows_the_solutions_goal_or_the_one_given(tmp_path):
    write_gif(solve(ONE_AWAY, goal="spiral"), tmp_path / "own.gif")
    write_gif(Solution("L"), tmp_path / "given.gif", board=ONE_AWAY, goal="spiral")
    assert (tmp_path / "own.gif").read_bytes() == (tmp_path / "given.gif").read_bytes()
    with Image.open(tmp_path / "own.gif") as gif:
        side = Painter((3, 3), 72).frame_shape[0]
        assert homes(np.asarray(gif.convert("RGB"))[:side]) == ALL_BUT_8
        gif.seek(gif.n_frames - 1)
        assert homes(np.asarray(gif.convert("RGB"))[:side]) == [1, 1, 1, 1, 0, 1, 1, 1, 1]


def test_a_gif_with_a_goal_of_another_size_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"goal must be.*3x3"):
        write_gif(Solution("L", board=ONE_AWAY), tmp_path / "a.gif", goal="1 2/3 0")
    assert not list(tmp_path.iterdir())


def test_html_has_the_goals_home_tiles_in_bold():
    assert in_bold(board_html(ONE_AWAY.tiles, (3, 3), SPIRAL.board.tiles)) == ["1234765"]


def test_a_solutions_html_follows_its_goal():
    assert in_bold(solve(ONE_AWAY, goal="spiral")._repr_html_()) == ["1234765", "12384765"]
