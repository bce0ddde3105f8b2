"""A solution as an animated GIF."""

import os
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from slide_env import palette
from slide_env._utils.checks import real_number, refuse, whole_number
from slide_env._utils.files import as_path, write_atomically
from slide_env.board import Board, as_board
from slide_env.goals import as_goal
from slide_env.render.frames import Painter
from slide_env.render.shapes import Pixels, lettering, paint_centred
from slide_env.solution import Solution

# In milliseconds. A GIF counts in tens, and browsers slow down any frame shorter than 20.
_FIRST_PAUSE, _LAST_PAUSE, _SLIDE_FRAME = 900, 2000, 30
_MOST_SLIDE_FRAMES = 5
_COLOURS = 31  # and one more that stands for "unchanged"
_SPARSE = 0.3  # where less of a patch has changed, it packs better with the rest left clear


def write_gif(
    solution: Solution,
    path: str | os.PathLike[str],
    *,
    board: Board | None = None,
    goal: Any = None,
    tile_size: int | None = None,
    moves_per_second: float | None = None,
) -> None:
    """Write a looping animation of the tiles sliding, above a move counter.

    Args:
        solution: The moves to show. An unsolved one shows how far it got.
        path: The file to write.
        board: The board to start from, if the solution does not hold it.
        goal: Where each tile is home, as a name or a board. By default the solution's own.
        tile_size: A tile's side in pixels, 24 to 256. By default 72, and less on large boards.
        moves_per_second: 0.1 to 50. By default 5, and more where that would take over a minute.
    """
    if not isinstance(solution, Solution):
        raise refuse("solution", "a Solution, as solve(board) gives", solution)
    path = as_path(path)
    start = solution.board if board is None else as_board(board)
    if start is None:
        raise ValueError("this solution does not hold the board that it starts from: give board=")
    if tile_size is None:
        tile_size = min(72, max(32, 360 // max(start.shape)))
    if moves_per_second is None:
        moves_per_second = min(50, max(5, len(solution.moves) / 60))
    home = as_goal(solution.goal if goal is None else goal, start.shape)
    painter = Painter(start.shape, whole_number("tile_size", tile_size, 24, 256), goal=home)
    move_time = 10 * round(100 / real_number("moves_per_second", moves_per_second, 0.1, 50))
    boards = list(accumulate(solution.moves, Board.move, initial=start))
    # One small palette serves every frame. It comes from a sample of tiles at home and away.
    sample = [painter.draw(home.tiles), painter.draw(np.roll(home.tiles, 1))]
    colours = Image.fromarray(np.vstack([*sample, _counter(painter, 1, 2)]))
    colours = colours.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    write_atomically(path, *_encode(_frames(painter, boards, move_time), colours))


def _frames(painter: Painter, boards: list[Board], move_time: int) -> Iterator[tuple[Pixels, int]]:
    """Each frame, and how long it stays."""
    total = len(boards) - 1
    steps = max(1, min(_MOST_SLIDE_FRAMES, move_time // _SLIDE_FRAME))
    counter = _counter(painter, 0, total)
    yield np.vstack([painter.draw(boards[0].tiles), counter]), _FIRST_PAUSE
    for done, (before, after) in enumerate(pairwise(boards), 1):
        for step in range(1, steps):
            frame = painter.draw(after.tiles, before.tiles, step / steps)
            yield np.vstack([frame, counter]), _SLIDE_FRAME
        counter = _counter(painter, done, total)
        rest = _LAST_PAUSE if done == total else move_time - (steps - 1) * _SLIDE_FRAME
        yield np.vstack([painter.draw(after.tiles), counter]), rest


def _counter(painter: Painter, done: int, total: int) -> Pixels:
    """The strip under the board, which says "12/55"."""
    width, text = painter.frame_shape[1], f"{done}/{total}"
    height = min(max(9, width // 22), width // (2 * len(str(total)) + 2))
    strip = np.full((height + 2 * painter.margin, width, 3), palette.TRAY, np.uint8)
    paint_centred(strip[: -painter.margin], lettering(text, height), palette.MUTED)
    return strip


def _encode(frames: Iterator[tuple[Pixels, int]], colours: Image.Image) -> Iterator[bytes]:
    """Write only what changed in each frame. `Image.save` would hold thousands in memory."""
    previous = None
    for frame, duration in frames:
        differs = np.ones(frame.shape, bool) if previous is None else frame != previous
        changed = Image.fromarray(differs[..., 0] | differs[..., 1] | differs[..., 2])
        left, top, right, bottom = box = changed.getbbox() or (0, 0, 1, 1)
        patch = Image.fromarray(frame[top:bottom, left:right])
        patch = patch.quantize(palette=colours, dither=Image.Dither.NONE)
        options = {"duration": duration, "disposal": 1}
        if previous is None:
            yield from GifImagePlugin.getheader(patch, info={"loop": 0})[0]
        elif np.asarray(changed.crop(box)).mean() < _SPARSE:
            patch = Image.composite(patch, Image.new("P", patch.size, _COLOURS), changed.crop(box))
            options["transparency"] = _COLOURS
        yield from GifImagePlugin.getdata(patch, (left, top), **options)
        previous = frame
    yield b";"
