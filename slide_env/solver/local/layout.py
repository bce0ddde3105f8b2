"""Which weights of the `local` network a board uses. The kernels and the torch form both read this.

The network estimates a board's *detours*: the moves to come that will take a tile away from its
home. Each has to be made up for, so the moves to go are `manhattan + 2 * detours`.

A tile's *code* is its offset from home, up to 5 each way. Its *excess* is the rest of its distance.
A *window* is nine codes: those in 3x3 cells, or those of the 3x3 tiles that are neighbours at home.
It adds up a row of weights for each code, one for its own place and one for the excess of its
middle tile, and gives `output . relu(sum)`. The estimate is the sum of all windows and of three
kinds of single number, less the same sum for the goal:

- for each tile, by its rows and columns from home;
- for each row and column, by the tiles that belong in it but are in the wrong order;
- for each axis, by the farthest line that has a misplaced tile, and the blank's line.

Places and lines count from the bottom right corner. So no weight depends on the board's size.
Half of the units see the board transposed, with the weights of the other half.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.goals import Goal

_REACH = 5  # a code does not tell longer offsets apart
_OFFSETS = 2 * _REACH + 1
BLANK, WALL, CODES = range(_OFFSETS**2, _OFFSETS**2 + 3)
SIDE = 16  # more than any board's lines
MOST_CONFLICTS = 7
OUTPUT_SCALE = 0.1  # outputs are stored ten times as large, so that they learn more slowly

# The table has the outputs and the biases, by place, the features, by slot and code, and last the
# excesses. Each part has the rows for windows of cells, and then those for windows of tiles.
BIASES = 2 * SIDE**2
FEATURES = 2 * BIASES
EXCESSES = FEATURES + 2 * 9 * CODES
ROWS = EXCESSES + 2 * 2 * SIDE
# The single numbers.
REACHES, CONFLICTS = SIDE**2, 2 * SIDE**2
NUMBERS = CONFLICTS + SIDE * (MOST_CONFLICTS + 1) ** 2


class Layout(NamedTuple):
    """A board's list of codes has one for each cell, one for each tile, and last the wall's.

    Each entry but the last is also the middle of a window, which goes by the same index. Axis 0
    is about rows, and axis 1 about columns.
    """

    sources: NDArray[np.int16]  # [blank, move]: the cell that slides
    distances: NDArray[np.int16]  # [tile, cell]
    codes: NDArray[np.uint8]  # [tile, cell]
    excesses: NDArray[np.uint8]  # [tile, cell]
    offsets: NDArray[np.uint16]  # [tile, cell]: the tile's own number
    members: NDArray[np.uint16]  # [window, slot]: an entry in the list of codes
    places: NDArray[np.uint16]  # [window]: its row among the outputs, and among the biases
    lines: NDArray[np.uint8]  # [axis, cell]
    homes: NDArray[np.uint8]  # [axis, tile]: the line that it belongs in. `SIDE` for the blank
    cells: NDArray[np.uint8]  # [axis, line, place in the line]
    shape: tuple[int, int]


@lru_cache(maxsize=64)
def layout_of(goal: Goal) -> Layout:
    count, home_cells = len(goal.tiles), goal.tiles.argsort()
    lines = np.indices(goal.shape)[:, ::-1, ::-1].reshape(2, count)
    homes = lines[:, home_cells]
    offsets = homes[:, :, None] - lines[:, None]
    down, across = offsets.clip(-_REACH, _REACH) + _REACH
    codes, numbers = down * _OFFSETS + across, abs(offsets).max(0) * SIDE + abs(offsets).min(0)
    excesses = (abs(offsets) - _REACH).clip(0).sum(0)
    codes[0], excesses[0], numbers[0], homes[:, 0] = BLANK, 0, 0, SIDE

    def windows(entries: NDArray[Any]) -> NDArray[Any]:
        walled = np.pad(entries.reshape(goal.shape), 1, constant_values=2 * count)
        return np.lib.stride_tricks.sliding_window_view(walled, (3, 3)).reshape(count, 9)

    members = [windows(np.arange(count)), windows(goal.tiles.astype(int) + count)[home_cells]]
    places = lines[0] * SIDE + lines[1]
    cells = np.zeros((2, SIDE, SIDE), np.uint8)
    cells[0, lines[0], lines[1]] = cells[1, lines[1], lines[0]] = np.arange(count)
    return Layout(
        rules.source_cells(goal.shape),
        goal.distances,
        codes.astype(np.uint8, "C"),
        excesses.astype(np.uint8, "C"),
        numbers.astype(np.uint16, "C"),
        np.concatenate(members).astype(np.uint16, "C"),
        np.concatenate([places, SIDE**2 + places[home_cells]]).astype(np.uint16),
        lines.astype(np.uint8, "C"),
        homes.astype(np.uint8, "C"),
        cells,
        goal.shape,
    )


@cache
def mirror_rows() -> NDArray[np.intp]:
    """For each row of the table, the one that does its job when the board is transposed."""
    places = np.arange(FEATURES).reshape(-1, SIDE, SIDE).swapaxes(1, 2)
    codes = [*np.arange(BLANK).reshape(_OFFSETS, _OFFSETS).T.flat, BLANK, WALL]
    features = np.arange(FEATURES, EXCESSES).reshape(2, 3, 3, CODES).swapaxes(1, 2)[..., codes]
    return np.concatenate([places.ravel(), features.ravel(), np.arange(EXCESSES, ROWS)])
