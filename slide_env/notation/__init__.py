"""Boards as people write them. docs/boards.md lists the notations.

Text becomes rows of cells (`tidy`, `lines`, `cells`, `columns`), rows become boards (`layout`,
`grids`, `flat`), and JSON objects go through `records`. `text` runs those and `goal`. They work on
plain tiles, so that `Board.parse` can use them; `listing` and `files` make the `Board`s.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
