"""`PuzzleWidget` shows a `Game` in a notebook, and `play_in_window` shows one on a desktop."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
