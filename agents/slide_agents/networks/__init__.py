"""Our networks, one a module. `traits.py` lists them, and each is imported on first use.

Each has a class `Network(goal, frame, width, hidden, blocks)`. It reads int64 `(N, cells)` tiles,
or `(N, *frame)` pixels or views, and returns `(N, 4)` logits and `(N,)` values. Boards are turned
to a standard goal first, so one network serves every goal that turns to that one.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
