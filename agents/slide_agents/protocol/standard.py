"""The standard test set of each size: boards drawn uniformly under one seed.

Scores can be compared only while these sets stay as they are. The files in `sets/` save users the
solver's time, and `python -m slide_agents.evaluation` writes them again.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from slide_env import Board, scrambling
from slide_env.arrays import as_tiles
from slide_env.goals import Goal, as_goal
from slide_env.notation import read_listing, write_boards
from slide_env.rng import SplitMix64
from slide_env.rules import Shape, Size, as_shape, shape_name
from slide_env.solver import distances, is_always_optimal

COUNT = 1000
SEED = 0x7E57_B0A2_D5E7_0001  # far from any seed that a person would give an env
FOLDER = Path(__file__).with_name("sets")
SHIPPED = ((3, 3), (3, 4), (4, 3), (2, 6), (6, 2), (4, 4), (5, 5))
_BoardsAndLengths = tuple[list[Board], list[int | None]]


def standard_boards(size: Size, *, goal: Any = None) -> list[Board]:
    """The boards that `evaluate` plays by default: 1,000, or all of a size that has fewer."""
    return standard_set(as_goal(goal, as_shape(size)))[0]


def standard_set(goal: Goal) -> _BoardsAndLengths:
    """The boards and their optimal lengths. Goals with one standard goal get the same puzzles."""
    if goal.shape in SHIPPED and goal.standard.is_default:
        listing = read_listing(FOLDER / f"{shape_name(goal.shape)}.txt")
        boards, lengths = listing.boards, listing.lengths
    else:
        boards, lengths = _draw(goal.standard, COUNT)
    tiles = goal.from_standard.tiles(as_tiles(goal.shape, boards))
    return [Board._unchecked(row, goal.shape) for row in tiles.tolist()], lengths


@cache
def stored_optima(goal: Goal) -> dict[bytes, int]:
    """The shipped set's optimal lengths by the board's tiles, for a standard goal."""
    if not (goal.shape in SHIPPED and goal.is_default):
        return {}
    pairs = zip(*standard_set(goal), strict=True)
    return {bytes(board.tiles): length for board, length in pairs if length is not None}


def best_known_file(shape: Shape) -> Path:
    """Where no optimum is proven, the shortest known solutions of the first boards, one a line."""
    return FOLDER / f"{shape_name(shape)}-best-known.txt"


@cache
def best_known_lengths(goal: Goal) -> dict[bytes, int]:
    """By the board's tiles, for a standard goal."""
    if not (goal.is_default and (path := best_known_file(goal.shape)).exists()):
        return {}
    solutions = path.read_text("ascii").split()
    boards = _draw(goal, len(solutions))[0]
    return {bytes(board.tiles): len(moves) for board, moves in zip(boards, solutions, strict=True)}


def write_sets(folder: Path = FOLDER, count: int = COUNT) -> None:
    for shape in SHIPPED:
        write_boards(folder / f"{shape_name(shape)}.txt", *_draw(as_goal(None, shape), count))


def _draw(goal: Goal, count: int) -> _BoardsAndLengths:
    count, stream = min(count, math.factorial(len(goal.tiles)) // 2 - 1), SplitMix64(SEED)
    drawn: dict[tuple[int, ...], None] = {}  # no board twice, in the order drawn
    while len(drawn) < count:
        drawn[tuple(scrambling.uniform(goal, stream))] = None
    boards = [Board._unchecked(tiles, goal.shape) for tiles in drawn]
    # On larger sizes the solver proves only the easiest boards, which would bias a ratio.
    if not is_always_optimal(goal.shape):
        return boards, [None] * count
    return boards, distances(np.array(list(drawn), np.uint8), goal.shape, goal=goal).tolist()
