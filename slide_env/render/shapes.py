"""Digits and rounded boxes as masks: uint8 coverage, from 0 (outside) to 255 (inside).

Pixel observations are made of these, so they must never change. That is why no font is used, and
only arithmetic that IEEE 754 fixes to the bit: no powers, trigonometry or matrix products.
"""

from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env.palette import Colour

Pixels: TypeAlias = NDArray[np.uint8]

# Each glyph is its width and the path of a round pen, on a grid 100 high with y downward.
# After its first point, "x y" draws a line and "x y x y x y" a cubic Bezier curve.
_GLYPHS = {
    "0": (60, "30 0, 10 0 0 20 0 50, 0 80 10 100 30 100, 50 100 60 80 60 50, 60 20 50 0 30 0"),
    "1": (38, "0 20, 29 0, 29 100"),
    "2": (58, "1 21, 5 8 16 0 29 0, 45 0 56 11 56 26, 56 41 47 51 36 63, 1 100, 58 100"),
    "3": (
        59,
        "3 16, 8 6 18 0 30 0, 45 0 55 9 55 23, 55 39 42 47 25 47,"
        "46 47 59 56 59 73, 59 90 46 100 30 100, 16 100 5 94 0 83",
    ),
    "4": (64, "48 100, 48 0, 0 72, 64 72"),
    "5": (
        58,
        "52 0, 9 0, 4 47, 11 41 20 38 29 38, 46 38 58 50 58 68, 58 87 46 100 28 100,"
        "16 100 5 94 0 85",
    ),
    "6": (
        60,
        "52 6, 47 2 40 0 34 0, 11 0 0 22 0 56, 0 84 11 100 31 100, 48 100 60 87 60 69,"
        "60 52 48 40 32 40, 16 40 3 50 1 66",
    ),
    "7": (58, "0 0, 58 0, 19 100"),
    "8": (
        60,
        "30 46, 15 46 4 37 4 23, 4 9 15 0 30 0, 45 0 56 9 56 23, 56 37 45 46 30 46,"
        "12 46 0 57 0 73, 0 89 12 100 30 100, 48 100 60 89 60 73, 60 57 48 46 30 46",
    ),
    "9": (
        60,
        "8 94, 13 98 20 100 26 100, 49 100 60 78 60 44, 60 16 49 0 29 0, 12 0 0 13 0 31,"
        "0 48 12 60 28 60, 44 60 57 50 59 34",
    ),
    "/": (90, "62 0, 28 100"),
}
_PEN = 9  # its radius
_BEARING = 6  # the space on each side of a glyph
_CURVE_STEPS = 12


def lettering(text: str, height: int) -> Pixels:
    """`(height, width)`: digits and slashes. A digit is at most 0.77 of the height wide."""
    return np.hstack([_glyph(character, height) for character in text])


def rounded_box(height: int, width: int, radius: float) -> Pixels:
    """`(height, width)`, full but for the corners."""
    y, x = (
        np.maximum(abs(np.arange(side) + 0.5 - side / 2) - (side / 2 - radius), 0)
        for side in (height, width)
    )
    return _coverage(max(radius, 0.5) - np.sqrt((y * y)[:, None] + x * x))


def paint(canvas: Pixels, mask: Pixels, fill: Colour | Pixels, top: int, left: int) -> None:
    """Lay a colour, or a picture of the mask's size, on `canvas` through `mask`."""
    area = canvas[top : top + mask.shape[0], left : left + mask.shape[1]]
    cover = mask[..., None].astype(np.uint16)
    area[:] = (area * (255 - cover) + np.asarray(fill, np.uint16) * cover + 127) // 255


def paint_centred(canvas: Pixels, mask: Pixels, fill: Colour) -> None:
    top, left = ((room - side) // 2 for room, side in zip(canvas.shape, mask.shape, strict=False))
    paint(canvas, mask, fill, top, left)


def _coverage(depth: NDArray[np.float64]) -> Pixels:
    """A mask from how far each pixel's centre lies inside an outline, in pixels."""
    return (np.clip(depth + 0.5, 0, 1) * 255 + 0.5).astype(np.uint8)


@lru_cache(maxsize=128)
def _glyph(character: str, height: int) -> Pixels:
    span, path = _GLYPHS[character]
    scale = height / (100 + 2 * _PEN)
    width = max(1, int((span + 2 * _PEN + 2 * _BEARING) * scale + 0.5))
    x = (np.arange(width) + 0.5 - width / 2) / scale + span / 2
    y = (np.arange(height)[:, None] + 0.5) / scale - _PEN
    nearest = np.full((height, width), np.inf)
    for (x0, y0), (x1, y1) in pairwise(_points(path)):
        run, rise = x1 - x0, y1 - y0
        along = np.clip(((x - x0) * run + (y - y0) * rise) / (run * run + rise * rise), 0, 1)
        dx, dy = x - x0 - along * run, y - y0 - along * rise
        nearest = np.minimum(nearest, dx * dx + dy * dy)
    return _coverage((_PEN - np.sqrt(nearest)) * scale)


def _points(path: str) -> list[tuple[float, float]]:
    """A path as the corners of short straight lines."""
    points: list[tuple[float, float]] = []
    for part in path.split(","):
        numbers = [float(number) for number in part.split()]
        xs, ys = numbers[::2], numbers[1::2]
        if len(xs) == 1:
            points.append((xs[0], ys[0]))
            continue
        x, y = points[-1]
        steps = (step / _CURVE_STEPS for step in range(1, _CURVE_STEPS + 1))
        points += [(_bezier([x, *xs], t), _bezier([y, *ys], t)) for t in steps]
    return points


def _bezier(values: list[float], t: float) -> float:
    while len(values) > 1:
        values = [a + (b - a) * t for a, b in pairwise(values)]
    return values[0]
