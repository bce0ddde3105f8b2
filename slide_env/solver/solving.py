"""The solver's front door: it checks the boards, and shows them to the search in standard form."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import is_many, real_number, refuse
from slide_env._utils.threads import CORES, Clock
from slide_env.arrays import moved, require_solvable, tiles_and_shape
from slide_env.board import Board, as_board, as_boards
from slide_env.goals import Goal, as_goal, require_reachable, why_unsolvable
from slide_env.rules import NO_MOVE, Size, Tiles, shape_name
from slide_env.solution import Solution
from slide_env.solver.jobs import Group, Job, solve_jobs
from slide_env.solver.proving import BUDGET, GLANCE, prove
from slide_env.solver.search import NO_BUDGET, Search
from slide_env.solver.tables import Table, has_table

_SHARED = 40_000_000  # the nodes that `distances` shares among the boards that a glance leaves open


def solve(
    board: Any, *, size: Size | None = None, goal: Any = None, time_limit: float | None = None
) -> Solution:
    """Solve one board.

    The solution is optimal on sizes of up to 12 cells, on 4x4, and on any board near its goal.
    Otherwise it is a short one from a beam search, with `optimal=False` and a proven `lower_bound`.
    An unsolvable board raises `ValueError`.

    Args:
        board: A `Board`, nested rows, a flat sequence or text.
        size: The board's size. A flat sequence, such as an observation, is square without it.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
        time_limit: Seconds to search for, on every core. You get the best solution found by then.
            Compiling and building tables on first use do not count.

    >>> str(solve([[1, 2, 3], [4, 0, 6], [7, 5, 8]]))
    'UL'
    """
    return solve_many([as_board(board, size)], goal=goal, time_limit=time_limit)[0]


def solve_many(
    boards: Iterable[Any],
    *,
    size: Size | None = None,
    goal: Any = None,
    time_limit: float | None = None,
) -> list[Solution]:
    """`solve` for boards of any sizes, on every core. `time_limit` is for all of them together."""
    if not is_many(boards):
        raise refuse("boards", "a sequence of boards (solve takes a single one)", boards)
    given = dict(enumerate(as_boards(list(boards), size)))
    if wrong := unsolvable(given, goal):
        name = f"boards[{wrong[0]}]" if len(given) > 1 else "the board"
        raise ValueError(why_unsolvable(given[wrong[0]], goal, name))
    solutions: dict[int, Solution] = {}
    solve_into(solutions, given, goal, time_limit)
    return [solutions[index] for index in given]


def unsolvable(boards: dict[int, Board], goal: Any) -> list[int]:
    """The indices of the boards that cannot reach the goal."""
    found = []
    for group, tiles, own_goal in _by_size(boards, goal):
        found += [group[row][0] for row in np.flatnonzero(~own_goal.solvable(tiles))]
    return found


def solve_into(
    solutions: dict[int, Any], boards: dict[int, Board], goal: Any, time_limit: float | None
) -> None:
    """Solve solvable boards. `solutions` is filled in place, so that Ctrl-C loses none."""
    clock = _as_clock(time_limit)
    solve_jobs([Job(solutions, *each) for each in _by_size(boards, goal)], clock)


def _by_size(boards: dict[int, Board], goal: Any) -> Iterator[tuple[Group, Tiles, Goal]]:
    """Small sizes come first, so that no hard board takes their time."""
    for shape in sorted({board.shape for board in boards.values()}, key=math.prod):
        group = [(index, board) for index, board in boards.items() if board.shape == shape]
        yield group, np.array([board.tiles for _, board in group], np.uint8), as_goal(goal, shape)


def distance(
    board: Any, *, size: Size | None = None, goal: Any = None, time_limit: float | None = None
) -> int:
    """The length of a shortest solution. The arguments are those of `solve`.

    Raises `ValueError` if the board is unsolvable, or if the length cannot be proven: the board is
    too large and too far from its goal, or the search has run for `time_limit` seconds.
    """
    clock, board = _as_clock(time_limit), as_board(board, size)
    goal = as_goal(goal, board.shape)
    require_reachable(goal, board)
    if has_table(goal.shape):
        table = Table(goal)
        return table.distance(table.row(board.tiles))
    tiles = goal.to_standard.tiles(np.array([board.tiles]))
    search = prove(Search.of(tiles), goal.standard, clock=clock)
    if search.solved[0]:
        return int(search.bounds[0])
    late = f"was not proven within time_limit={time_limit} seconds"
    cause = late if clock.left <= 0 else "is too large to prove"
    least = max(search.bounds[0], goal.standard.manhattan(tiles)[0])
    raise ValueError(
        f"the distance of this {shape_name(goal.shape)} board {cause}. It is at least {least}, "
        "and solve gives a solution that may be longer"
    )


def distances(tiles: Any, size: Size, *, goal: Any = None) -> NDArray[np.int64]:
    """The distance of each solvable board in `(N, cells)`, or -1 where it cannot be proven.

    Large boards share one allowance of search, so that many deep ones come back quickly.
    `distance` may therefore prove a board that gets -1 here.
    """
    tiles, shape = tiles_and_shape(tiles, size, "tiles")
    goal = as_goal(goal, shape)
    require_solvable(goal, tiles, "tiles")
    if has_table(shape):
        return Table(goal).distances(Table(goal).rows(tiles))
    search = prove(Search.of(goal.to_standard.tiles(tiles)), goal.standard, GLANCE)
    prove(search, goal.standard, min(BUDGET, _SHARED // max(len(search.open_rows()), 1)))
    return np.where(search.solved, search.bounds, -1)


def optimal_play(tiles: NDArray[Any], goal: Goal) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Solvable boards' distances, and `(N, 4)` marks on the moves that begin a shortest solution.

    A board that is too deep to prove raises `ValueError`.
    """
    if has_table(goal.shape):
        table = Table(goal)
        rows = table.rows(tiles)
        return table.distances(rows), table.marks.take(rows, axis=0)
    view, goal = goal.to_standard, goal.standard
    tiles = view.tiles(tiles)
    search = prove(Search.of(tiles), goal, GLANCE)
    rest = np.flatnonzero(~search.solved)
    for start in range(0, len(rest), CORES):  # a few at a time, so that a refusal comes soon
        rows = rest[start : start + CORES]
        deep = prove(Search.of(tiles[rows]), goal)
        if not deep.solved.all():
            raise ValueError(
                f"this {shape_name(goal.shape)} board is too far from the goal: its distance "
                "is too large to prove. sample_boards(distance=...) gives nearer boards"
            )
        search.bounds[rows], search.moves[rows] = deep.bounds, deep.moves
    marks = optimal_moves(tiles, goal, search.bounds, search.moves[:, 0])
    return search.bounds, marks.take(view.actions, axis=1)


def optimal_moves(
    tiles: Tiles, goal: Goal, lengths: NDArray[Any], first: NDArray[Any], away: Any = NO_MOVE
) -> NDArray[np.bool_]:
    """`(N, 4)` marks on the moves that begin a shortest solution, under a standard goal.

    `first` is each board's first such move, and `away` one that is known not to be. Only the other
    moves need a search.
    """
    if has_table(goal.shape):
        return optimal_play(tiles, goal)[1]
    actions = np.arange(4)[:, None]
    marks = np.asarray((actions == first) & (lengths > 0)).T
    valid = rules.source_cells(goal.shape)[tiles.argmin(axis=1)] >= 0
    unknown = valid & ((actions > first) & (actions != away) & (lengths > 1)).T
    for length in set(lengths[unknown.any(axis=1)].tolist()):
        rows, moves = np.nonzero(unknown & (lengths == length)[:, None])
        # No budget is needed: this only finishes the last round of the search that gave `length`.
        after = Search.of(moved(tiles[rows], moves, goal.shape), length - 1)
        marks[rows, moves] = prove(after, goal, NO_BUDGET).solved
    return marks


def _as_clock(time_limit: float | None) -> Clock:
    return Clock(math.inf if time_limit is None else real_number("time_limit", time_limit, 0))
