from itertools import accumulate

import numpy as np
import pytest
from PIL import Image, ImageSequence

from slide_env import Board, Solution, scramble, write_gif
from slide_env.render.frames import Painter

BOARD = Board([[1, 2, 3], [4, 0, 6], [7, 5, 8]])


def read(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        frames = ImageSequence.Iterator(gif)
        return [(np.asarray(frame.convert("RGB")), frame.info["duration"]) for frame in frames]


def way_back(size, depth):
    board, moves = scramble(size, depth, 3)
    return Solution([move.opposite for move in reversed(moves)], board=board)


def test_the_frames_show_each_board_and_the_slides_between(tmp_path):
    solution = way_back(3, 6)
    write_gif(solution, tmp_path / "a.gif", tile_size=48)
    frames, painter = read(tmp_path / "a.gif"), Painter((3, 3), 48)
    boards = [b.tiles for b in accumulate(solution.moves, Board.move, initial=solution.board)]
    assert len(frames) == 1 + 6 * 5
    for number, (frame, _) in enumerate(frames[1:]):
        move, step = divmod(number, 5)
        expected = painter.draw(boards[move + 1], boards[move], (step + 1) / 5).astype(int)
        error = np.abs(frame[: len(expected)] - expected)
        assert error.max() < 48
        assert error.mean() < 3
    assert len({frame.tobytes() for frame, _ in frames}) == len(frames)


@pytest.mark.parametrize("speed", [0.5, 5, 20, 50])
def test_the_speed_is_kept(tmp_path, speed):
    write_gif(way_back(2, 2), tmp_path / "a.gif", moves_per_second=speed, tile_size=24)
    _, *durations = (duration for _, duration in read(tmp_path / "a.gif"))
    assert sum(durations[: len(durations) // 2]) == 1000 / speed
    assert min(durations) >= 20


def test_a_55_move_4x4_is_small_enough_for_a_readme(tmp_path):
    write_gif(way_back(4, 55), str(tmp_path / "a.gif"))
    assert (tmp_path / "a.gif").stat().st_size < 200_000


def test_a_solved_board_is_one_frame(tmp_path):
    write_gif(Solution(""), tmp_path / "a.gif", board=Board.goal((15, 2)))
    assert len(read(tmp_path / "a.gif")) == 1


@pytest.mark.parametrize(
    ("solution", "options", "cause"),
    [
        (BOARD, {}, "solution must be"),
        (Solution("UL"), {}, "give board="),
        (Solution("UU"), {"board": BOARD}, "no tile can slide UP"),
        (Solution("UL", board=BOARD), {"tile_size": 4000}, "tile_size must be"),
        (Solution("UL", board=BOARD), {"moves_per_second": 0}, "moves_per_second must be"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, solution, options, cause):
    with pytest.raises(ValueError, match=cause):
        write_gif(solution, tmp_path / "a.gif", **options)
    assert not list(tmp_path.iterdir())
