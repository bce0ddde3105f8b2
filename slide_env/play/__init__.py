"""Playing the puzzle: `PuzzleWidget` in a notebook, `play_in_window` on a desktop.

Both show one `Game`. Each needs an extra, so each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
