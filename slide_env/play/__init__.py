"""Playing the puzzle: `PuzzleWidget` in a notebook, `play_in_window` on a desktop.

Both show one `Game`. Each needs an extra, so each is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slide_env.play.game import Game

if TYPE_CHECKING:
    from slide_env.play.widget import PuzzleWidget
    from slide_env.play.window import play_in_window

__all__ = ["Game", "PuzzleWidget", "play_in_window"]

_LAZY = {"PuzzleWidget": "widget", "play_in_window": "window"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _LAZY:
            return getattr(import_module(f"slide_env.play.{_LAZY[name]}"), name)
        raise AttributeError(f"module 'slide_env.play' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
