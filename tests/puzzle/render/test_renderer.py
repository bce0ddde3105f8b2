import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from slide_env import rules
from slide_env.render import palette
from slide_env.render.frames import Painter
from slide_env.render.pixels import Pictures
from slide_env.render.renderer import Renderer
from slide_env.render.screen import pygame, to_surface

TILES = np.array([1, 2, 3, 4, 0, 6, 7, 5, 8], np.uint8)


@pytest.fixture(autouse=True)
def no_waiting_between_frames(monkeypatch):
    monkeypatch.setattr("slide_env.render.renderer.RENDER_FPS", 0)


def main_colours(frame, shape):
    """The commonest colour of each cell."""
    cells = [c for row in np.array_split(frame, shape[0]) for c in np.array_split(row, shape[1], 1)]
    found = (np.unique(cell[::3, ::3].reshape(-1, 3), axis=0, return_counts=True) for cell in cells)
    return [tuple(colours[counts.argmax()]) for colours, counts in found]


def shown(renderer):
    return renderer._screen._window.get_surface()


def test_ansi():
    assert Renderer("ansi", (3, 3)).render(TILES, 0) == "1 2 3\n4 . 6\n7 5 8\n"


def test_tiles_that_are_home_are_set_apart():
    home, away, tray = palette.HOME, palette.AWAY, palette.TRAY
    frame = Renderer("rgb_array", (3, 3)).render(TILES, 0)
    assert main_colours(frame, (3, 3)) == [home, home, home, home, tray, home, home, away, away]


def test_the_colours_differ_in_lightness_alone():
    def contrast(*colours):  # as WCAG defines it
        linear = ((np.array(colours) / 255 + 0.055) / 1.055) ** 2.4
        light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
        return light.max() / light.min()

    assert contrast(palette.HOME, palette.AWAY) > 3
    assert contrast(palette.HOME, palette.TRAY) > 3
    assert contrast(palette.HOME, palette.HOME_INK) > 4.5
    assert contrast(palette.AWAY, palette.AWAY_INK) > 4.5


@pytest.mark.parametrize("shape", [(2, 2), (7, 3), (2, 15), (15, 15)])
@pytest.mark.parametrize("image", [None, np.eye(5)])
def test_frames_of_any_board_suit_a_video_codec(shape, image):
    pictures = None if image is None else Pictures(shape, image, 84)
    frame = Renderer("rgb_array", shape, pictures).render(rules.goal_tiles(shape), 0)
    assert frame.dtype == np.uint8
    assert [side % 2 for side in frame.shape] == [0, 0, 1]


@pytest.mark.parametrize("side", [8, 9, 17, 24, 31])
def test_numbers_fit_the_smallest_tiles(side):
    frame = Painter((15, 15), side).draw(rules.goal_tiles((15, 15)))
    assert (frame == palette.HOME).all(axis=2).any()


def test_a_picture_puzzle_renders_its_picture():
    quarters = np.array([[50, 100], [150, 200]], np.uint8).repeat(42, 0).repeat(42, 1)
    renderer = Renderer("rgb_array", (2, 2), Pictures((2, 2), quarters, 84))
    frame = renderer.render(np.array([3, 1, 0, 2], np.uint8), 0)
    assert main_colours(frame, (2, 2)) == [(150,) * 3, (50,) * 3, palette.TRAY, (100,) * 3]


def test_a_vector_env_renders_each_board():
    envs = gym.make_vec("SlidePuzzle-v0", num_envs=3, render_mode="rgb_array")
    boards, _ = envs.reset(seed=0)
    single = Renderer("rgb_array", (3, 3))
    assert np.array_equal(envs.render(), [single.render(board, 0) for board in boards])


def test_more_frames_than_fit_are_refused(monkeypatch):
    monkeypatch.setattr("slide_env._utils.limits.free_memory", lambda: 100 << 20)
    with pytest.raises(ValueError, match="num_envs=5,000 needs"):
        Renderer("rgb_array", (3, 3)).render_many(np.tile(TILES, (5000, 1)), np.zeros(5000, int))


def test_record_video(tmp_path):
    from moviepy import VideoFileClip

    env = gym.make("SlidePuzzle-v0", render_mode="rgb_array")
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as recorder:
        recorder.reset(options={"board": TILES})
        recorder.step(0)
        recorder.step(2)
        solved = env.render()
    with VideoFileClip(next((tmp_path / "videos").glob("*.mp4"))) as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 3
    assert np.abs(frames[-1].astype(int) - solved).mean() < 5


def test_the_window_shows_the_frame_and_survives_copying():
    renderer = Renderer("human", (3, 3))
    assert renderer.render(TILES, 0) is None
    expected = to_surface(Renderer("rgb_array", (3, 3)).render(TILES, 0))
    for other in (copy.deepcopy(renderer), pickle.loads(pickle.dumps(renderer))):
        other.render(np.roll(TILES, 1), 0)
        other.close()
    assert pygame.image.tobytes(shown(renderer), "RGB") == pygame.image.tobytes(expected, "RGB")
    renderer.close()
    renderer.close()


def test_many_boards_share_one_window():
    renderer = Renderer("human", (3, 3))
    assert renderer.render_many(np.tile(TILES, (100, 1)), np.zeros(100, int)) == (None,) * 100
    assert max(shown(renderer).size) < 800
    renderer.close()


def test_closing_one_window_leaves_the_other_and_the_episode_running():
    first, second = Renderer("human", (3, 3)), Renderer("human", (3, 3))
    first.render(TILES, 0)
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=first._screen._window))
    second.render(TILES, 0)
    first.render(TILES, 0)
    assert (first._screen.is_open, second._screen.is_open) == (False, True)
    second.close()
