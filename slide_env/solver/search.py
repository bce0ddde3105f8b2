"""Optimal search on many boards: which kernel to run, for how long, and on which cores."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env.goals import Goal
from slide_env.rules import NO_MOVE, Shape, Tiles
from slide_env.solver import cache, pattern_search, patterns, short_search
from slide_env.solver.arrays import moved
from slide_env.solver.threads import Clock, Stop, core_count, spread

Engine = Callable[..., None]
"""A search kernel with its tables filled in. It takes:

    boards, last_moves   (N, cells), and the move that each must not begin by undoing
    limit                the longest solution to look for
    budget, stop         it gives up on a board after this many nodes, or when `stop[0]` is set
    and the four arrays of a `Found`, which it updates. It begins at the `bounds` that it is given.
"""

SHORT_BUDGET = 8_000_000
"""The nodes that a board with no pattern databases may take before it counts as too deep."""

NO_BUDGET = 1 << 62

_BEFORE_LOADING, _BEFORE_BUILDING = 400_000, 8_000_000  # nodes spent to do without the databases
_ONE_CORE = 1_000_000  # a board that takes more nodes is split over the cores
_SPLIT_DEPTH = 8
_BOARDS_A_JOB = 64


@dataclass(frozen=True)
class Found:
    """What is known of N boards."""

    solved: NDArray[np.bool_]
    bounds: NDArray[np.int64]  # no solution is shorter; where solved, the length of `moves`
    nodes: NDArray[np.int64]
    moves: NDArray[np.uint8]  # (N, limit)

    @classmethod
    def nothing(cls, count: int, limit: int) -> "Found":
        bounds, nodes = np.zeros((2, count), np.int64)
        return cls(np.zeros(count, bool), bounds, nodes, np.zeros((count, limit), np.uint8))

    def solution(self, row: int) -> list[int]:
        return list(self.moves[row, : self.bounds[row]].tobytes())

    def arrays(self, rows: slice = slice(None)) -> tuple[NDArray[Any], ...]:
        return self.solved[rows], self.bounds[rows], self.nodes[rows], self.moves[rows]

    def take(self, rows: NDArray[np.intp], other: "Found") -> None:
        for mine, theirs in zip(self.arrays(), other.arrays(), strict=True):
            mine[rows] = theirs


def prove(
    tiles: Tiles,
    goal: Goal,
    *,
    limit: int = short_search.LONGEST,
    budget: int = SHORT_BUDGET,
    clock: Clock | None = None,
) -> Found:
    """Look for the first shortest solution, of at most `limit` moves, of each solvable board.

    `goal` is a standard one. `budget` holds only where there are no pattern databases.
    """
    shape, clock = goal.shape, clock or Clock(math.inf)
    if clock.left <= 0:
        return Found.nothing(len(tiles), 0)
    if not patterns.has_patterns(shape):
        return search_short(short_search.as_homes(tiles, goal), shape, limit, budget, clock)
    limit, name = min(limit, pattern_search.LONGEST), patterns.table_name(goal)
    if cache.is_loaded(name):
        return _search_patterns(tiles, goal, limit, clock)
    # Shallow boards need not wait for the databases, and get the same moves without them.
    share = (_BEFORE_LOADING if cache.is_stored(name) else _BEFORE_BUILDING) // len(tiles) + 1
    found = search_short(short_search.as_homes(tiles, goal), shape, limit, share)
    if len(rest := np.flatnonzero(~found.solved & (found.bounds <= limit))):
        found.take(rest, _search_patterns(tiles[rest], goal, limit, clock))
    return found


def search_short(
    homes: Tiles, shape: Shape, limit: int, budget: int, clock: Clock | None = None
) -> Found:
    engine = _compiled(short_search.search, short_search.tables(shape), homes)
    with (clock or Clock(math.inf)).running() as stop:
        return _each(engine, homes, min(limit, short_search.LONGEST), budget, stop)


def _search_patterns(tiles: Tiles, goal: Goal, limit: int, clock: Clock) -> Found:
    engine = _compiled(pattern_search.search, pattern_search.tables(goal), tiles)
    with clock.running() as stop:
        found = _each(engine, tiles, limit, _ONE_CORE, stop)
        for row in np.flatnonzero(~found.solved & (found.bounds <= limit)).tolist():
            if not stop.is_set():
                _split(engine, tiles[row], goal.shape, found, row, stop.deadline)
    return found


def _compiled(kernel: Any, tables: tuple[Any, ...], boards: Tiles) -> Engine:
    """An engine that is ready before the clock starts: a call on no boards compiles it."""
    engine = partial(kernel, *tables)
    if not kernel.signatures:
        _each(engine, boards[:0], 1, 0, Stop())
    return engine


def _each(engine: Engine, boards: Tiles, limit: int, budget: int, stop: Stop) -> Found:
    """Give each board to one core."""
    found = Found.nothing(len(boards), limit)
    last_moves = np.full(len(boards), NO_MOVE, np.uint8)

    def work(rows: slice) -> None:
        engine(boards[rows], last_moves[rows], limit, budget, stop.flag, *found.arrays(rows))

    if len(boards) <= 1 and stop.deadline == math.inf:  # a lone board's budget keeps this short
        work(slice(None))
    else:
        size = min(_BOARDS_A_JOB, len(boards) // (32 * core_count()) + 1)
        spread(work, (slice(at, at + size) for at in range(0, len(boards), size)), stop)
    return found


def _split(
    engine: Engine, tiles: Tiles, shape: Shape, found: Found, row: int, deadline: float
) -> None:
    """Search one board on every core: each round of IDA* is shared out by the first few moves."""
    boards, openings = _openings(tiles, shape)
    last_moves = openings[:, -1].copy()
    while found.bounds[row] <= found.moves.shape[1]:
        left = int(found.bounds[row]) - _SPLIT_DEPTH
        branches = _round(engine, boards, last_moves, left, Stop(deadline))
        # The first branch that is not ruled out either holds the solution or ran out of time.
        first = np.append(branches.bounds <= left, True).argmax()
        found.nodes[row] += branches.nodes[: first + 1].sum()
        if branches.solved.any():
            best = int(branches.solved.argmax())
            found.solved[row] = True
            found.moves[row, : found.bounds[row]] = [*openings[best], *branches.solution(best)]
        if first < len(boards):
            return
        found.bounds[row] += 2


def _round(
    engine: Engine, boards: Tiles, last_moves: NDArray[np.uint8], length: int, stop: Stop
) -> Found:
    """Look for solutions of one length, until the first board that has one is known."""
    found = Found.nothing(len(boards), length)
    found.bounds[:] = length

    def work(at: int) -> None:
        rows = slice(at, at + 1)
        engine(boards[rows], last_moves[rows], length, NO_BUDGET, stop.flag, *found.arrays(rows))
        if found.solved[(found.bounds <= length).argmax()]:
            stop.set()

    spread(work, range(len(boards)), stop)
    return found


def _openings(tiles: Tiles, shape: Shape) -> tuple[Tiles, NDArray[np.uint8]]:
    """Every way to begin, in the order U, D, L, R: the boards reached, and the moves."""
    boards, moves = tiles[None], np.full((1, 1), NO_MOVE, np.uint8)
    for _ in range(_SPLIT_DEPTH):
        row, move = np.nonzero(rules.move_masks(shape, True)[boards.argmin(axis=1), moves[:, -1]])
        boards = moved(boards[row], move, shape)
        moves = np.column_stack([moves[row], move.astype(np.uint8)])
    return boards, moves[:, 1:]
