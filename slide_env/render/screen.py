"""Opening pygame windows, and the plain one that the "human" render mode shows frames in."""

import os
import sys
import weakref
from typing import ClassVar

from slide_env.render.shapes import Pixels

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL swallows a trainer's SIGTERM

_INSTALL = "the window needs pygame-ce: pip install pygame-ce"
try:
    import pygame
except ImportError:
    raise ImportError(_INSTALL) from None
if not getattr(pygame, "IS_CE", False):
    raise ImportError(f"{_INSTALL} (after pip uninstall pygame, which has the same module name)")

__all__ = ["Screen", "open_window", "pygame", "to_surface"]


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
    """A window that shows frames at a steady rate. Once it is closed, frames cost nothing."""

    _open: ClassVar[weakref.WeakSet["Screen"]] = weakref.WeakSet()

    def __init__(self, title: str, size: tuple[int, int], fps: int) -> None:
        self._window = open_window(title, size)
        self._clock, self._fps = pygame.time.Clock(), fps
        self._open.add(self)

    @property
    def is_open(self) -> bool:
        return self in self._open

    def show(self, frame: Pixels) -> None:
        self._clock.tick(self._fps)
        # All windows share one queue of events, so whichever reads it serves the others too.
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE:
                for screen in [each for each in self._open if each._window is event.window]:
                    screen.close()
        if self.is_open:
            self._window.get_surface().blit(to_surface(frame))
            self._window.flip()

    def close(self) -> None:
        if self.is_open:
            self._open.remove(self)
            self._window.destroy()
