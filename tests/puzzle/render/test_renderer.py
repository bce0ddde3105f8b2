import copy
import pickle
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest

from slide_env import Board, palette
from slide_env.render.frames import Painter
from slide_env.render.screen import pygame, to_surface

TILES = np.array([1, 2, 3, 4, 0, 6, 7, 5, 8], np.uint8)


@pytest.fixture
def windows(monkeypatch):
    """The pygame windows that get opened. Frames do not wait for their time."""
    opened, open_window = [], pygame.Window
    monkeypatch.setattr(pygame.time, "Clock", Mock)
    monkeypatch.setattr(
        pygame, "Window", lambda *a, **k: opened.append(open_window(*a, **k)) or opened[-1]
    )
    return opened


def env_at(tiles, mode="rgb_array", **options):
    env = gym.make("SlidePuzzle-v0", render_mode=mode, **options).unwrapped
    env.reset(seed=0, options=None if tiles is None else {"board": tiles})
    return env


def main_colours(frame, shape):
    """The commonest colour of each cell."""
    cells = [c for row in np.array_split(frame, shape[0]) for c in np.array_split(row, shape[1], 1)]
    found = (np.unique(cell[::3, ::3].reshape(-1, 3), axis=0, return_counts=True) for cell in cells)
    return [tuple(colours[counts.argmax()]) for colours, counts in found]


def test_ansi():
    assert env_at(TILES, "ansi").render() == "1 2 3\n4 . 6\n7 5 8\n"


def test_tiles_that_are_home_are_set_apart():
    home, away, tray = palette.HOME, palette.AWAY, palette.TRAY
    frame = env_at(TILES).render()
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
    options = {} if image is None else {"observation": "pixels", "image": image}
    frame = env_at(None, size=shape, **options).render()
    assert frame.dtype == np.uint8
    assert [side % 2 for side in frame.shape] == [0, 0, 1]


@pytest.mark.parametrize("side", [8, 9, 17, 24, 31])
def test_numbers_fit_the_smallest_tiles(side):
    frame = Painter((15, 15), side).draw(Board.goal(15).tiles)
    assert (frame == palette.HOME).all(axis=2).any()


def test_a_picture_puzzle_renders_its_picture():
    quarters = np.array([[50, 100], [150, 200]], np.uint8).repeat(42, 0).repeat(42, 1)
    frame = env_at([3, 1, 0, 2], size=2, observation="pixels", image=quarters).render()
    assert main_colours(frame, (2, 2)) == [(150,) * 3, (50,) * 3, palette.TRAY, (100,) * 3]


def test_a_vector_env_renders_each_board():
    envs = gym.make_vec("SlidePuzzle-v0", num_envs=3, render_mode="rgb_array")
    boards, _ = envs.reset(seed=0)
    assert np.array_equal(envs.render(), [env_at(board).render() for board in boards])


def test_more_frames_than_fit_are_refused(monkeypatch):
    envs = gym.make_vec("SlidePuzzle-v0", num_envs=5000, render_mode="rgb_array")
    envs.reset(seed=0)
    monkeypatch.setattr("slide_env._utils.checks.free_memory", lambda: 100 << 20)
    with pytest.raises(ValueError, match="num_envs=5,000 needs"):
        envs.render()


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


def test_the_window_shows_the_frame_and_survives_copying(windows):
    env = env_at(TILES, "human")
    assert env.render() is None
    for other in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        other.step(0)
        other.close()
    shown, expected = windows[0].get_surface(), to_surface(env_at(TILES).render())
    assert pygame.image.tobytes(shown, "RGB") == pygame.image.tobytes(expected, "RGB")
    env.close()
    env.close()


@pytest.mark.parametrize("count", [3, 100])
def test_many_boards_share_one_window(windows, count):
    envs = gym.make_vec("SlidePuzzle-v0", num_envs=count, render_mode="human")
    envs.reset(seed=0)
    [window] = windows
    assert 500 < min(window.size) <= max(window.size) < 800
    envs.close()


def test_closing_one_window_leaves_the_other_and_the_episode_running(windows):
    first, second = env_at(TILES, "human"), env_at(TILES, "human")
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=windows[0]))
    second.step(0)
    first.step(0)
    closed, still_open = windows
    assert still_open.get_surface()
    with pytest.raises(pygame.error):
        closed.get_surface()
    second.close()
