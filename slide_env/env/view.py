"""The `view` observation: the board as the blank sees it, in one form for every size.

Rows and columns count from the blank's home corner, and *far* means away from it. A tile is
*settled* if it is at home, and so are all those beyond it. The view hides settled tiles, so a
10x10 board with six rows and columns finished looks like a 4x4 one.

The view holds the `ARROWS` four times, as how many cells each goes up, down, left and right. An
arrow that points at nothing is 1 in all four. The `COUNTS` follow. Each number is shown as half
its square root, so that the first cell matters most and no input is large.

Stored agents depend on the order of the entries. The manual says what each part holds.
"""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from slide_env._utils.jit import inline, kernel
from slide_env.goals import Goal
from slide_env.rules import MAX_SIDE

Array = NDArray[Any]

REACH, SPAN = 7, 15  # an arrow goes from -7 to 7 cells along each axis
AT_HOME, NOTHING = SPAN**2 // 2, SPAN**2
"""An arrow's code is `AT_HOME + rows * SPAN + columns`, or `NOTHING`."""
OFFSETS = np.transpose(np.divmod(np.arange(NOTHING + 1), SPAN)) - REACH
"""`[code]`: those rows and columns."""
_WAYS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])  # in the order of the actions


def around(steps: int) -> list[tuple[int, int]]:
    square = product(range(-steps, steps + 1), repeat=2)
    return [(row, col) for row, col in square if abs(row) + abs(col) <= steps]


def by_axis(count: int) -> list[tuple[int, int]]:
    return [(n, 0) for n in range(1, count + 1)] + [(0, n) for n in range(1, count + 1)]


# An entry is named by its part, a row and a column. For "tile" and "home" those count down and
# right from the blank. For the others they count from the far corner, or along one axis.
_NEAR, _HOMES = [place for place in around(3) if any(place)], around(2)
ARROWS: list[Any] = [
    *[("tile", *place) for place in _NEAR],
    *[("home", *place) for place in _HOMES],
    *[(part, *at) for at in product((0, 1), repeat=2) for part in ("far tile", "far home")],
    *[(part, *at) for at in by_axis(4) for part in ("to wanted", "to its home", "its way")],
    *[(part, 0, 0) for part in ("to home corner", "to far corner")],
]
_TALLIES = {"way": 26, "depth": 28, "neighbours": 81, "neighbours at home": 81}
COUNTS: list[Any] = [
    *[(part, *at) for at in by_axis(1) for part in ("lines", "blank", "lacking", "room")],
    *[("conflicts", *at) for at in by_axis(4)],
    *[(part, 0, 0) for part in ("unsettled", "conflicts in far lines", "conflicts in others")],
    *[(f"{part} {kind}", 0, 0) for part, kinds in _TALLIES.items() for kind in range(kinds)],
]
LENGTH = 4 * len(ARROWS) + len(COUNTS)
EXTENTS = [
    4 * len(ARROWS) + COUNTS.index((part, *at)) for part in ("lines", "blank") for at in by_axis(1)
]
"""The entries for the unsettled rows and columns, and for the blank's row and column."""

# The same layout as the numbers that a kernel needs.
_ARROWS, _COUNTS, _TILES, _FAR = len(ARROWS), len(COUNTS), len(_NEAR), len(_NEAR + _HOMES)
_CONFLICTS, _UNSETTLED, _BY_WAY, _BY_DEPTH, _PAIRS = (
    [part for part, _, _ in COUNTS].index(first)
    for first in ("conflicts", "unsettled", "way 0", "depth 0", "neighbours 0")
)
# A board lies on a grid with a margin, so that no look round the blank leaves the grid.
_MARGIN, _ROW = 4, 32
_ORIGIN, _GRID = _MARGIN * _ROW + _MARGIN, (MAX_SIDE + 2 * _MARGIN) * _ROW
_HIDDEN = NOTHING + 256 * 9  # the signs of any other arrow make a number from 0 to 8


def _kinds(down: int, across: int) -> list[int]:
    """The counts that a way home adds to, and the cells beyond those that they tell apart.

    The last number is for a home that lies so many rows and columns behind the far edges.
    """
    long, short, length = max(down, across), min(down, across), down + across
    kinds = [_BY_WAY + min(long, 7) * 3 + min(short, 2), min(length, 5)]
    beyond = [max(length - 5, 0), max(long - 7, 0), max(short - 2, 0)]
    return [*kinds, *beyond, _BY_DEPTH + min(short, 3) * 7]


# A table, since on a random board a test of each limit would be mispredicted.
_KINDS = np.array([[_kinds(down, across) for across in range(16)] for down in range(16)], np.uint8)


class _Layout(NamedTuple):
    rows: int
    cols: int
    places: Array
    """`[cell]`: its place on the grid."""
    homes: Array
    """`[tile]`: the place of its home."""
    codes: Array
    """`[tile, cell]`: the arrow from there to its home, and 256 times that arrow's signs."""
    near: Array
    """From the blank's place to that of each "tile" and "home"."""
    shown: Array
    """`[way, code]`: what the view holds for that arrow."""


def views(tiles: Array, layout: _Layout) -> Array:
    """The view of each board in `(N, cells)`."""
    found = np.empty((len(tiles), LENGTH), np.float32)
    _look(np.array(tiles, np.uint8, order="C"), *layout, found)
    return found


def turned(actions: Any) -> NDArray[np.intp]:
    """The order of a view's entries once the board is flipped so that `a` becomes `actions[a]`."""
    turn, moved = _WAYS[[actions[1], actions[3]]], [*actions, 4]
    entries = [(way, *name) for way in range(4) for name in ARROWS] + [(4, *n) for n in COUNTS]
    sources = {}
    for entry, (way, part, *place) in enumerate(entries):
        place = place @ turn if part in ("tile", "home") else abs(place @ turn)
        sources[moved[way], part, *place] = entry
    return np.array([sources[entry] for entry in entries])


@lru_cache(maxsize=256)
def layout_of(goal: Goal) -> _Layout:
    if not goal.standard.is_default:
        raise ValueError(f'the view needs a goal whose blank is in a corner, and not "{goal}"')
    corner = np.array(divmod(goal.blank, goal.shape[1]))
    flips = np.where(corner == 0, 1, -1)  # from the grid's directions to the board's
    cells = abs(np.indices(goal.shape).reshape(2, -1).T - corner)
    homes = cells[goal.tiles.argsort()]
    ways = np.clip(homes[:, None] - cells, -REACH, REACH)
    codes = AT_HOME + ways @ [SPAN, 1] + 256 * (4 + np.sign(ways) @ [3, 1])
    lengths = np.maximum(_WAYS @ (OFFSETS * flips).T, 0)
    codes[0], lengths[:, NOTHING] = _HIDDEN, 1
    places, ends = ((_ORIGIN + each @ [_ROW, 1]).astype(np.uint16) for each in (cells, homes))
    near, shown = (
        np.array(_NEAR + _HOMES) * flips @ [_ROW, 1],
        np.sqrt(lengths, dtype=np.float32) / 2,
    )
    return _Layout(*goal.shape, places, ends, codes.astype(np.uint16), near, shown)


@kernel
def _look(
    tiles: Array, all_rows: int, all_cols: int, places: Array, homes: Array, codes: Array,
    near: Array, shown: Array, views: Array,
) -> None:  # fmt: skip
    # By place: the arrow of the tile that is there, and of the tile that belongs there.
    here, away = np.full(_GRID, _HIDDEN, np.uint16), np.full(_GRID, _HIDDEN, np.uint16)
    home_of, place_of = np.zeros(_GRID, np.uint16), np.zeros(_GRID, np.uint16)
    widths, late = np.zeros(MAX_SIDE + 1, np.int64), np.zeros((3, MAX_SIDE + 2), np.int32)
    arrows, counts = np.empty(_ARROWS, np.uint8), np.empty(_COUNTS, np.int32)
    pairs = np.empty((4, 10, 16), np.uint8)
    for board in range(len(tiles)):
        for cell in range(index(tiles.shape[1])):
            tile = tiles[board, cell]
            place, home = places[cell], homes[tile]
            here[place] = away[home] = codes[tile, cell]
            home_of[place], place_of[home] = home, place
        counts[:] = 0
        rows = _hide_settled(all_rows, all_cols, here, away, home_of, widths)
        _count_tiles(rows, widths, home_of, late, counts)
        _count_neighbours(rows, widths, here, away, pairs, counts)
        _draw_arrows(rows, widths, here, away, place_of, near, late, arrows, counts)
        counts[3], counts[7] = all_rows > rows, all_cols > widths[0]
        for way in range(4):
            for arrow in range(_ARROWS):
                views[board, way * _ARROWS + arrow] = shown[way, arrows[arrow]]
        for count in range(_COUNTS):
            views[board, 4 * _ARROWS + count] = np.sqrt(np.float32(counts[count])) * np.float32(0.5)


@inline
def _hide_settled(
    rows: int, cols: int, here: Array, away: Array, home_of: Array, widths: Array
) -> int:
    """Fill in how many cells of each row are unsettled, and return how many rows have any."""
    unsettled = 0
    for row in range(rows - 1, -1, -1):
        width, place = cols, _ORIGIN + row * _ROW + cols - 1
        while width > widths[row + 1] and home_of[place] == place:
            here[place] = away[place] = _HIDDEN
            width, place = width - 1, place - 1
        widths[row] = width
        unsettled += width > 0
    return unsettled


@inline
def _count_tiles(rows: int, widths: Array, home_of: Array, late: Array, counts: Array) -> None:
    """Tally the tiles by their way home, and by how deep that home lies behind the far edges.

    `late[axis, 1 + line]` gets the line's conflicts: its own tiles that stand beyond one that
    belongs farther. `late[2, col]` has a bit for the home of each that a column has met so far.
    """
    late[:] = 0
    longer = shorter = 0
    for row in range(index(rows)):
        met = conflicts = 0
        for col in range(index(widths[row])):
            home = np.int64(home_of[index(_ORIGIN) + row * index(_ROW) + col] - _ORIGIN)
            if home:
                home_row, home_col = home >> 5, home & 31
                down, across = abs(home_row - np.int64(row)), abs(home_col - np.int64(col))
                way = _KINDS[index(down), index(across)]
                depth = index(
                    _KINDS[index(rows - 1 - home_row), index(widths[0] - 1 - home_col), 5]
                )
                counts[way[0]] += 1
                counts[depth + way[1]] += 1
                counts[depth + index(6)] += way[2]
                longer, shorter = longer + way[3], shorter + way[4]
                conflicts += (down == 0) & (met >> home_col != 0)
                met |= (down == 0) << home_col
                late[1, col + index(1)] += (across == 0) & (late[2, col] >> home_row != 0)
                late[2, col] |= (across == 0) << home_row
        late[0, row + index(1)] = conflicts
        counts[_UNSETTLED] += widths[row]
    counts[_BY_WAY + 24], counts[_BY_WAY + 25] = longer, shorter
    counts[_UNSETTLED + 1] = late[0, rows] + late[1, widths[0]]
    counts[_UNSETTLED + 2] = late[0].sum() + late[1].sum() - counts[_UNSETTLED + 1]


@inline
def _count_neighbours(
    rows: int, widths: Array, here: Array, away: Array, pairs: Array, counts: Array
) -> None:
    """By the signs of both arrows. Two in a row count as their mirror image in a column."""
    pairs[:] = 0
    for row in range(rows):
        for place in range(_ORIGIN + row * _ROW, _ORIGIN + row * _ROW + widths[row]):
            at, below, beside = index(place), index(place + _ROW), index(place + 1)
            for kind, grid in ((0, here), (2, away)):
                pairs[kind, grid[at] >> 8, grid[below] >> 8] += 1
                pairs[kind + 1, grid[at] >> 8, grid[beside] >> 8] += 1
    for kind in range(2):
        for one in range(9):
            for other in range(9):
                in_rows = pairs[2 * kind + 1, one % 3 * 3 + one // 3, other % 3 * 3 + other // 3]
                counts[_PAIRS + 81 * kind + 9 * one + other] = pairs[2 * kind, one, other] + in_rows


@inline
def _arrow(start: Any, end: Any) -> Any:
    rows, cols = (end >> 5) - (start >> 5), (end & 31) - (start & 31)
    return AT_HOME + min(max(rows, -REACH), REACH) * SPAN + min(max(cols, -REACH), REACH)


@inline
def _draw_arrows(
    rows: int, widths: Array, here: Array, away: Array, place_of: Array, near: Array, late: Array,
    arrows: Array, counts: Array,
) -> None:  # fmt: skip
    blank, cols = np.int64(place_of[_ORIGIN]), widths[0]
    blank_row, blank_col = divmod(blank - _ORIGIN, _ROW)
    far, arrow = _ORIGIN + max(rows - 1, 0) * _ROW + max(cols - 1, 0), _FAR
    for each in range(_FAR):
        arrows[each] = (here if each < _TILES else away)[index(blank + near[each])]
    for place in (far, far - 1, far - _ROW, far - _ROW - 1):
        arrows[arrow], arrows[arrow + 1], arrow = here[place], away[place], arrow + 2

    # Of the cells that could settle next, those that are near the blank and far from its home.
    least, first, last = 2 * MAX_SIDE, _ORIGIN, _ORIGIN
    for row in range(rows):
        col = widths[row] - 1
        cost = abs(row - blank_row) + abs(col - blank_col) - row - col
        if widths[row] > widths[row + 1] and cost <= least:
            last = _ORIGIN + row * _ROW + col
            least, first = cost, last if cost < least else first

    # The wanted tiles: the first three that the far line lacks, and one of those cells' own.
    by_axis = (0, rows, blank_row, cols, 1, last), (1, cols, blank_col, rows, _ROW, first)
    for axis, lines, line, left, along, next_to_settle in by_axis:
        home = far
        for wanted in range(4):
            while left > 0 and place_of[home] == home:
                home, left = home - along, left - 1
            if wanted == 0:
                counts[4 * axis], counts[4 * axis + 1], counts[4 * axis + 2] = lines, line, left
            own = next_to_settle if wanted == 3 else home if left > 0 else _ORIGIN
            its_place = np.int64(place_of[own])
            for start, end in ((blank, its_place), (blank, own), (its_place, own)):
                arrows[arrow], arrow = NOTHING if own == _ORIGIN else _arrow(start, end), arrow + 1
            home, left = home - along, left - 1
            counts[_CONFLICTS + 4 * axis + wanted] = late[
                axis, lines if wanted == 3 else line + wanted
            ]
    arrows[arrow], arrows[arrow + 1] = _arrow(blank, _ORIGIN), _arrow(blank, far)
