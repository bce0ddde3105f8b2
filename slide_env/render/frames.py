"""Boards as pictures for people: for `rgb_array`, the windows and the animations."""

import numpy as np
from numpy.typing import ArrayLike

from slide_env import palette
from slide_env.goals import Goal, as_goal
from slide_env.render.pixels import Pictures
from slide_env.render.shapes import Pixels, lettering, paint, paint_centred, rounded_box
from slide_env.rules import Shape

_COLOURS = ((palette.AWAY, palette.AWAY_INK), (palette.HOME, palette.HOME_INK))


class Painter:
    """Draws boards of one shape, with tiles whose longer side is `side` pixels.

    Both sides of a frame are even, which video codecs need.
    """

    def __init__(
        self,
        shape: Shape,
        side: int,
        pictures: Pictures | None = None,
        picture: int = 0,
        goal: Goal | None = None,
    ) -> None:
        self._shape = rows, cols = shape
        self._goal = as_goal(goal, shape).board.tiles
        aspect = pictures.tile_shape if pictures else (1, 1)
        height, width = (max(8, side * length // max(aspect) // 2 * 2) for length in aspect)
        self.tile_shape = (height, width)
        self.margin = max(2, side // 12)
        self.frame_shape = (rows * height + 2 * self.margin, cols * width + 2 * self.margin, 3)
        self._tray = np.full(self.frame_shape, palette.TRAY, np.uint8)
        # [is home, tile]
        self.sprites = np.full((2, rows * cols, height, width, 3), palette.TRAY, np.uint8)
        if pictures:
            _draw_pieces(self.sprites, pictures.pieces(picture, height, width))
        else:
            _draw_numbers(self.sprites)

    def draw(self, tiles: ArrayLike, before: ArrayLike | None = None, time: float = 1) -> Pixels:
        """A fresh frame. With `before`, the slide from that board, at a `time` from 0 to 1."""
        frame, (height, width) = self._tray.copy(), self.tile_shape
        cells = np.argsort(tiles).tolist()
        origins = cells if before is None or time >= 1 else np.argsort(before).tolist()
        eased = time * time * (3 - 2 * time)
        for tile in range(1, len(cells)):
            cell, origin = cells[tile], origins[tile]
            top, left = self.corner(cell)
            if origin != cell:
                from_top, from_left = self.corner(origin)
                top = round(from_top + (top - from_top) * eased)
                left = round(from_left + (left - from_left) * eased)
            is_home = self._goal[cell] == tile and origin == cell
            frame[top : top + height, left : left + width] = self.sprites[int(is_home), tile]
        return frame

    def corner(self, cell: int) -> tuple[int, int]:
        """A cell's `(top, left)` in the frame."""
        row, col = divmod(cell, self._shape[1])
        return self.margin + row * self.tile_shape[0], self.margin + col * self.tile_shape[1]


def _draw_numbers(sprites: Pixels) -> None:
    _, cells, side, _, _ = sprites.shape
    gap, lip = max(1, side // 28), side // 22
    size = side - 2 * gap
    digit_height = max(3, round(size * (0.42 if cells <= 10 else 0.38 if cells <= 100 else 0.34)))
    for kind, (face, ink) in zip(sprites, _COLOURS, strict=True):
        plain = kind[0].copy()
        shade = (np.array(face) * 0.76).astype(np.uint8)
        paint(plain, rounded_box(size, size, size / 8), shade, gap, gap)
        paint(plain, rounded_box(size - lip, size, size / 8), face, gap, gap)
        kind[1:] = plain
        for tile in range(1, cells):
            paint_centred(kind[tile, : side - lip], lettering(str(tile), digit_height), ink)


def _draw_pieces(sprites: Pixels, pieces: Pixels) -> None:
    """Each piece of a picture gets its number in a corner."""
    _, cells, height, width, _ = sprites.shape
    side = min(height, width)
    outline = rounded_box(height - 2, width - 2, side / 16)
    inset, digit_height = 1 + side // 20, max(7, side // 9)
    for tile in range(1, cells):
        number = lettering(str(tile), digit_height)
        tall, wide = (length + digit_height // 3 * 2 for length in number.shape)
        wide = max(wide, tall)
        for sprite, (face, ink) in zip(sprites[:, tile], _COLOURS, strict=True):
            paint(sprite, outline, pieces[tile, 1:-1, 1:-1], 1, 1)
            if 2 * tall <= height and inset + wide < width:
                paint(sprite, rounded_box(tall, wide, tall / 3), face, inset, inset)
                paint_centred(sprite[inset : inset + tall, inset : inset + wide], number, ink)
