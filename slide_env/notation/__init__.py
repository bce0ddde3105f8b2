"""Boards as people write them. docs/boards.md lists the notations.

Text becomes rows of cells (`lines`, `cells`, `columns`), rows become boards (`layout`, `grids`,
`flat`), and `listing` settles which goal they are for. JSON objects go through `records`.
"""

from slide_env.notation.files import one_line, read_boards, read_listing, write_boards
from slide_env.notation.listing import (
    MAX_BOARDS,
    MAX_BYTES,
    Listing,
    parse_board,
    parse_listing,
)

__all__ = [
    "MAX_BOARDS",
    "MAX_BYTES",
    "Listing",
    "one_line",
    "parse_board",
    "parse_listing",
    "read_boards",
    "read_listing",
    "write_boards",
]
