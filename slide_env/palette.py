"""The colours that frames, HTML, the window and the widget share.

A tile that is home differs from the others in lightness as well as hue, so it stands out under
every kind of colour blindness, and in grey.
"""

from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

TRAY: Colour = (30, 39, 54)
AWAY: Colour = (250, 233, 200)
AWAY_INK: Colour = (45, 48, 58)
HOME: Colour = (20, 116, 196)
HOME_INK: Colour = (255, 255, 255)
ACCENT: Colour = (240, 150, 20)
MUTED: Colour = (160, 173, 192)


def css(colour: Colour) -> str:
    return "#" + bytes(colour).hex()
