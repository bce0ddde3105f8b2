"""The standard test set of each size: boards drawn evenly under one seed.

Scores can be compared only while these stay as they are. The files in `sets/` spare users the
solver's time; `python -m slide_agents.evaluation` writes them again.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from slide_env import Board, scrambling
from slide_env.goals import as_goal
from slide_env.notation import read_listing, write_boards
from slide_env.rng import SplitMix64
from slide_env.rules import Shape, Size, as_shape, shape_name
from slide_env.solver import distances, has_table

COUNT = 1000
SEED = 0x7E57_B0A2_D5E7_0001  # far from any seed that a person would give an env
FOLDER = Path(__file__).with_name("sets")
SHIPPED = ((3, 3), (3, 4), (4, 3), (2, 6), (6, 2), (4, 4), (5, 5))


def standard_boards(size: Size, *, goal: Any = None) -> list[Board]:
    """The boards that `evaluate` uses by default: 1,000, or all of a size that has fewer."""
    return standard_set(as_shape(size), goal)[0]


def standard_set(shape: Shape, goal: Any = None) -> tuple[list[Board], list[int | None]]:
    """The boards and their optimal lengths. Goals with one standard goal get the same puzzles."""
    aim = as_goal(goal, shape)
    if shape in SHIPPED and aim.standard.is_default:
        listing = read_listing(FOLDER / f"{shape_name(shape)}.txt")
        boards, lengths = listing.boards, listing.lengths
    else:
        boards, lengths = draw(shape, goal=aim.standard)
    tiles = aim.from_standard.tiles(np.array([board.tiles for board in boards]))
    return [Board._unchecked(row, shape) for row in tiles.tolist()], lengths


def best_known(shape: Shape) -> list[str] | None:
    """Where no optimum is proven: the shortest solution found so far for each board of the set."""
    path = best_known_file(shape)
    return path.read_text(encoding="ascii").split() if path.exists() else None


def best_known_file(shape: Shape) -> Path:
    return FOLDER / f"{shape_name(shape)}-best-known.txt"


def draw(
    shape: Shape, count: int = COUNT, goal: Any = None
) -> tuple[list[Board], list[int | None]]:
    """The set's first `count` boards, from the seed and the solver."""
    cells, stream = math.prod(shape), SplitMix64(SEED)
    drawn: dict[tuple[int, ...], None] = {}  # no board twice, in the order drawn
    count = min(count, math.factorial(cells) // 2 - 1)
    while len(drawn) < count:
        drawn[tuple(scrambling.uniform(as_goal(goal, shape), stream))] = None
    boards = [Board._unchecked(tiles, shape) for tiles in drawn]
    # Beyond these sizes the solver proves only the easiest boards, which would flatter a ratio.
    if has_table(shape) or cells <= 12 or shape == (4, 4):
        return boards, distances(np.array(list(drawn), np.uint8), shape, goal=goal).tolist()
    return boards, [None] * count


def write_sets(folder: Path = FOLDER, count: int = COUNT) -> None:
    for shape in SHIPPED:
        write_boards(folder / f"{shape_name(shape)}.txt", *draw(shape, count))
