"""Opening pygame windows, and the plain one that the "human" render mode shows frames in."""

import os
import sys
from weakref import WeakValueDictionary

from slide_env.render import RENDER_FPS
from slide_env.render.shapes import Pixels

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL swallows a trainer's SIGTERM

try:
    import pygame as pygame
    from pygame import IS_CE  # noqa: F401 (the original pygame has the same module name)
except ImportError:
    raise ImportError(
        "the window needs pygame-ce, in place of any other pygame: pip install pygame-ce"
    ) from None

_open_screens: "WeakValueDictionary[pygame.Window, Screen]" = WeakValueDictionary()


def open_window(title: str, size: tuple[int, int], *, resizable: bool = False) -> pygame.Window:
    """A window of `(width, height)`, or `OSError` where nobody could see one."""
    no_display = OSError(
        "there is no display to open a window on: use a desktop or ssh -X, or else "
        'slide_env.play.PuzzleWidget in a notebook or render_mode="rgb_array"'
    )
    driver_was_chosen = bool(os.environ.get("SDL_VIDEODRIVER"))
    has_server = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not (driver_was_chosen or has_server):
        raise no_display
    try:
        pygame.display.init()
        # Without a display SDL falls back to a driver that draws nowhere.
        if not driver_was_chosen and pygame.display.get_driver() in ("dummy", "offscreen"):
            pygame.display.quit()
            raise no_display
        return pygame.Window(title, size, resizable=resizable)
    except pygame.error as error:
        raise no_display from error


def to_surface(frame: Pixels) -> pygame.Surface:
    return pygame.image.frombytes(frame.tobytes(), (frame.shape[1], frame.shape[0]), "RGB")


class Screen:
    """A window that shows frames at a steady rate, until the user closes it."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._window, self._clock = open_window(title, size), pygame.time.Clock()
        _open_screens[self._window] = self

    @property
    def is_open(self) -> bool:
        return self._window in _open_screens

    def show(self, frame: Pixels) -> None:
        self._clock.tick(RENDER_FPS)
        self._window.get_surface().blit(to_surface(frame))
        self._window.flip()
        # All windows share one queue of events, so whichever reads it serves the others too.
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window in _open_screens:
                _open_screens[event.window].close()

    def close(self) -> None:
        if _open_screens.pop(self._window, None):
            self._window.destroy()
