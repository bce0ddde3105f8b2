"""`#` starts a comment, but programming contests write the blank that way too."""

import re
from contextlib import suppress
from itertools import groupby

from slide_env.parsing.blocks import count_boards, grid_height, read_lines
from slide_env.parsing.entries import LineError, is_arrangement
from slide_env.parsing.rows import EMPTY, Row, read_row, unwrap
from slide_env.rules import Shape

# A line's first #, if no word follows it. In `#7 8`, a space has been left out.
_BEFORE_TILES = re.compile(
    r"^([^#\n]*+)#++((?=\d\d? +\d\d?\b))?(?=(?:[^\w#\n]|[\d_a-fx])*+(?:#|$))", re.I | re.MULTILINE
)


def mark_blanks(text: str, size: Shape | None) -> str:
    """Write `_` for each `#` that stands among tiles, in a board that has no other blank."""
    if "#" not in text or not _BEFORE_TILES.search(text):
        return text
    lines, rows = text.split("\n"), []
    marked = _BEFORE_TILES.sub(lambda m: m[1] + ("_" if m[2] is None else "_ "), text).split("\n")
    for at, line in enumerate(marked):
        with suppress(LineError):
            row = read_row(unwrap(line.partition("#")[0]), at)
            if max(row.cells, default=0) > 0 and (row.id or "") in lines[at]:  # not `#2` as an id
                rows.append(row)
    # A grid's rows are equally long, and so are the boards of a list.
    for _, group in groupby(rows, lambda row: len(row.cells) - row.cells.count(EMPTY)):
        alike = list(group)
        hashes = [row for row in alike if marked[row.line] != lines[row.line]]
        if sum(row.cells.count(0) for row in alike) - len(hashes) >= count_boards(alike):
            continue
        bare = {row.line: row for row in alike if lines[row.line].lstrip(' "')[0] != "#"}
        # Above boards with ids, `# 1 2 ... 9` is as long as they are, and names their columns.
        is_plain = grid_height(alike) > 1 or any(is_arrangement(r.cells) for r in bare.values())
        for row in hashes:
            is_row = len(alike) > 1 and (row.line in bare or (is_plain and bool(bare)))
            if row.cells.count(0) == 1 and (is_row or _is_board(row, size, row.line in bare)):
                lines[row.line] = marked[row.line]
    return "\n".join(lines)


def _is_board(row: Row, size: Shape | None, of_any_size: bool) -> bool:
    if len(row.cells) < 6 and "/" not in row.text:  # `# 1 2 3` is a comment, not a 2x2 board
        return False
    with suppress(LineError):
        return bool(read_lines([row], None))
    fits = size is not None and size[0] * size[1] == len(row.cells)
    return (fits or of_any_size) and is_arrangement(row.cells)
