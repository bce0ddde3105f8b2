"""The solver's front door: it checks what it is given, and picks the method for each size."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slide_env import rules
from slide_env._utils.checks import is_many, real_number, refuse
from slide_env.board import Board, as_board, as_boards
from slide_env.goals import Goal, as_goal, why_unsolvable
from slide_env.rules import Action, Shape, Size, Tiles, as_shape, shape_name
from slide_env.solution import Solution
from slide_env.solver import tables
from slide_env.solver.arrays import moved
from slide_env.solver.threads import Clock, Stop, spread

_ACTIONS = tuple(Action)
_CAREFUL_BOARDS = 4
_GLANCE = 20_000  # the nodes that `distances` gives every large board
_SHARED = 40_000_000  # and those that it then shares among the ones still open


def is_always_optimal(size: Size) -> bool:
    """Whether `solve` is optimal on every board of this size: up to 12 cells, and 4x4."""
    shape = as_shape(size)
    return math.prod(shape) <= 12 or shape == (4, 4)


def solve(board: Any, *, goal: Any = None, time_limit: float | None = None) -> Solution:
    """Solve a `Board`, or anything that reads as one: nested rows, a flat sequence or text.

    The solution is optimal on sizes of up to 12 cells and on 4x4, and on any board that is near
    its goal. Otherwise, or once the search has run for `time_limit` seconds, it is a valid one
    with `optimal=False`. The limit leaves out first-use work: compiling, and building tables.
    `goal` is as in `Board.goal`, and a board that cannot reach it raises `ValueError`.

    >>> str(solve([[1, 2, 3], [4, 0, 6], [7, 5, 8]]))
    'UL'
    """
    return solve_many([as_board(board)], goal=goal, time_limit=time_limit)[0]


def solve_many(
    boards: Iterable[Any], *, goal: Any = None, time_limit: float | None = None
) -> list[Solution]:
    """`solve` for boards of any sizes, on every core. `time_limit` is for all of them together."""
    clock = _as_clock(time_limit)
    if not is_many(boards):
        raise refuse("boards", "a sequence of boards (solve takes a single one)", boards)
    given = as_boards(list(boards))
    groups: dict[Shape, list[int]] = {}
    for index, board in enumerate(given):
        groups.setdefault(board.shape, []).append(index)
    batches = {
        shape: np.array([given[index].tiles for index in indices], np.uint8)
        for shape, indices in groups.items()
    }
    goals = {shape: as_goal(goal, shape) for shape in groups}
    for shape, tiles in batches.items():
        _check_solvable(tiles, goals[shape], groups[shape] if len(given) > 1 else None)

    solutions = {}
    for shape in sorted(groups, key=math.prod):  # so that no hard board starves the easy sizes
        aim = goals[shape]
        results = _solve_batch(aim.to_standard.tiles(batches[shape]), aim.standard, clock)
        written = [_ACTIONS[move] for move in aim.from_standard.actions]
        end = None if aim.is_default else aim.board
        for index, (moves, optimal, nodes) in zip(groups[shape], results, strict=True):
            actions = [written[move] for move in moves]
            solutions[index] = Solution(actions, True, optimal, nodes, given[index], goal=end)
    return [solutions[index] for index in range(len(given))]


def distance(board: Any, *, goal: Any = None, time_limit: float | None = None) -> int:
    """The length of a shortest solution.

    Raises `ValueError` if the board is unsolvable, or if the length cannot be proven: the board is
    too large and too far from its goal, or the search has run for `time_limit` seconds.
    """
    clock = _as_clock(time_limit)
    board = as_board(board)
    tiles, shape = np.array([board.tiles], np.uint8), board.shape
    _check_solvable(tiles, aim := as_goal(goal, shape), None)
    tiles, aim = aim.to_standard.tiles(tiles), aim.standard
    if tables.has_table(shape):
        return int(tables.look_up(tiles, aim)[0])
    from slide_env.solver import search

    found = search.prove(tiles, aim, clock=clock)
    if found.solved[0]:
        return int(found.bounds[0])
    cause = (
        f"was not proven within time_limit={time_limit} seconds"
        if clock.left <= 0
        else "is too large to prove: beyond 12 cells and 4x4, only shallow boards can be proven"
    )
    least = max(found.bounds[0], aim.manhattan(tiles)[0])
    raise ValueError(
        f"the distance of this {shape_name(shape)} board {cause}. It is at least "
        f"{least}, and solve gives a solution that may be longer"
    )


def distances(
    tiles: ArrayLike, shape: Size | None = None, *, goal: Any = None, size: Size | None = None
) -> NDArray[np.int64]:
    """The distance of each solvable board in `(N, cells)`, or -1 where it cannot be proven.

    Large boards share one allowance of search, so that many deep ones come back quickly.
    `distance` may prove a board that gets -1 in a crowd. `size` is another name for `shape`.
    """
    if size is not None and shape is not None:
        raise ValueError("give size or shape, not both: they are one argument")
    shape = as_shape(shape if size is None else size)
    boards = _as_tiles(tiles, shape)
    _check_solvable(boards, aim := as_goal(goal, shape), range(len(boards)))
    if not len(boards):
        return np.empty(0, np.int64)
    boards, aim = aim.to_standard.tiles(boards), aim.standard
    if tables.has_table(shape):
        return tables.look_up(boards, aim)
    from slide_env.solver import search

    found = search.prove(boards, aim, budget=_GLANCE)
    rest = np.flatnonzero(~found.solved)
    if len(rest) and (budget := min(search.SHORT_BUDGET, _SHARED // len(rest))) > _GLANCE:
        found.take(rest, search.prove(boards[rest], aim, budget=budget))
    return np.where(found.solved, found.bounds, -1)


def optimal_play(tiles: Tiles, goal: Goal) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Solvable boards' distances, and `(N, 4)` marks on the moves that begin a shortest solution.

    A board that is too deep to prove raises `ValueError`.
    """
    view, goal = goal.to_standard, goal.standard
    look = tables.look_up_play if tables.has_table(goal.shape) else _search_play
    lengths, marks = look(view.tiles(tiles), goal)
    return lengths, marks.take(view.actions, axis=1)


def _search_play(tiles: Tiles, goal: Goal) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    from slide_env.solver import search

    shape, lengths = goal.shape, distances(tiles, goal.shape, goal=goal)
    for row in np.flatnonzero(lengths < 0):
        lengths[row] = distance(Board(tiles[row], shape), goal=goal)
    marks = (rules.source_cells(shape)[tiles.argmin(axis=1)] >= 0) & (lengths[:, None] > 0)
    for length in np.unique(lengths[lengths > 0]).tolist():
        rows, moves = np.nonzero(marks & (lengths[:, None] == length))
        after = moved(tiles[rows], moves, shape)
        # No budget is needed: this only finishes the last round of the search that gave `length`.
        closer = search.prove(after, goal, limit=length - 1, budget=search.NO_BUDGET)
        marks[rows, moves] = closer.solved
    return lengths, marks


def _solve_batch(tiles: Tiles, goal: Goal, clock: Clock) -> list[tuple[list[int], bool, int]]:
    """For each board, under a standard goal: its moves, whether they are optimal, and the nodes."""
    if tables.has_table(shape := goal.shape):
        return [(moves, True, len(moves) + 1) for moves in tables.descend(tiles, goal)]
    from slide_env.solver import placing, search, shortening

    found = search.prove(tiles, goal, clock=clock)
    results = [(found.solution(row), True, n) for row, n in enumerate(found.nodes.tolist())]

    rest = np.flatnonzero(~found.solved).tolist()
    # Careful solutions for a crowd of boards would take far longer than the limit that was set.
    hurry = clock.left <= 0 and len(rest) > _CAREFUL_BOARDS

    def construct(row: int) -> None:
        moves, placed = placing.place(tiles[row], goal, hurry)
        moves, shortened = shortening.shorten(tiles[row], shape, moves, hurry)
        results[row] = moves, len(moves) == found.bounds[row], results[row][2] + placed + shortened

    spread(construct, rest, Stop())
    return results


def _as_clock(time_limit: float | None) -> Clock:
    return Clock(math.inf if time_limit is None else real_number("time_limit", time_limit, 0))


def _as_tiles(value: ArrayLike, shape: Shape) -> Tiles:
    tiles, cells = np.asarray(value), math.prod(shape)
    if tiles.ndim != 2 or tiles.shape[1] != cells or tiles.dtype.kind not in "iu":
        raise ValueError(
            f"tiles must be whole numbers of shape (N, {cells}) for {shape_name(shape)}, "
            f"not {tiles.dtype} of shape {tiles.shape}"
        )
    wrong = (np.sort(tiles, axis=1) != np.arange(cells)).any(axis=1)
    if wrong.any():
        raise ValueError(f"tiles[{wrong.argmax()}] must hold each of 0 to {cells - 1} once")
    return np.array(tiles, np.uint8, order="C")  # any other kind of array would compile anew


def _check_solvable(tiles: Tiles, goal: Goal, indices: Iterable[int] | None) -> None:
    solvable = goal.solvable(tiles)
    if solvable.all():
        return
    row = int(solvable.argmin())
    name = "the board" if indices is None else f"the board at index {list(indices)[row]}"
    raise ValueError(why_unsolvable(Board(tiles[row], goal.shape), goal, name))
