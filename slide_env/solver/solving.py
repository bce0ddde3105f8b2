"""The solver's front door: it checks the boards, and shows them to the search in standard form."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import is_many, real_number, refuse
from slide_env.arrays import moved, require_solvable, tiles_and_shape
from slide_env.board import Board, as_board, as_boards
from slide_env.goals import Goal, as_goal, why_unsolvable
from slide_env.rules import NO_MOVE, Action, Size, Tiles, shape_name
from slide_env.solution import Solution
from slide_env.solver import tables
from slide_env.solver.search import BUDGET, NO_BUDGET, Search, is_always_optimal, prove
from slide_env.solver.threads import CORES, Clock, Flag, spread

_GLANCE = 20_000  # the nodes that every large board of a crowd gets first
_SHARED = 40_000_000  # and those that `distances` then shares among the ones still open
_CAREFUL_BOARDS = 4  # when time is up, careful solutions for more boards would take too long

Group = list[tuple[int, Board]]  # boards of one size, each with its index


def solve(board: Any, *, goal: Any = None, time_limit: float | None = None) -> Solution:
    """Solve one board.

    The solution is optimal on sizes of up to 12 cells, on 4x4, and on any board near its goal.
    Otherwise it is a valid one with `optimal=False`. An unsolvable board raises `ValueError`.

    Args:
        board: A `Board`, nested rows, a flat sequence or text.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
        time_limit: Seconds of optimal search, after which the solution may be longer. Compiling
            and building tables on first use do not count.

    >>> str(solve([[1, 2, 3], [4, 0, 6], [7, 5, 8]]))
    'UL'
    """
    return solve_many([as_board(board)], goal=goal, time_limit=time_limit)[0]


def solve_many(
    boards: Iterable[Any], *, goal: Any = None, time_limit: float | None = None
) -> list[Solution]:
    """`solve` for boards of any sizes, on every core. `time_limit` is for all of them together."""
    if not is_many(boards):
        raise refuse("boards", "a sequence of boards (solve takes a single one)", boards)
    given = dict(enumerate(as_boards(list(boards))))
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
    for group, tiles, own_goal in _by_size(boards, goal):
        _solve_group(solutions, group, tiles, own_goal, clock)


def _by_size(boards: dict[int, Board], goal: Any) -> Iterator[tuple[Group, Tiles, Goal]]:
    """Small sizes come first, so that no hard board takes their time."""
    for shape in sorted({board.shape for board in boards.values()}, key=math.prod):
        group = [(index, board) for index, board in boards.items() if board.shape == shape]
        yield group, np.array([board.tiles for _, board in group], np.uint8), as_goal(goal, shape)


def _solve_group(
    solutions: dict[int, Any], group: Group, tiles: Tiles, goal: Goal, clock: Clock
) -> None:
    search = Search.of(goal.to_standard.tiles(tiles))
    actions = [Action(move) for move in goal.from_standard.actions.tolist()]
    end = None if goal.is_default else goal.board

    def keep(row: int, moves: list[int], more_nodes: int = 0) -> None:
        (index, board), nodes = group[row], search.nodes.item(row) + more_nodes
        written, optimal = [actions[move] for move in moves], len(moves) == search.bounds.item(row)
        solutions[index] = Solution(written, True, optimal, nodes, board, goal=end)

    def construct(row: int, _: Flag) -> None:
        from slide_env.solver.constructing import place, shorten  # it loads numba

        moves, placed = place(search.boards[row], goal.standard, hurry)
        moves, shortened = shorten(search.boards[row], goal.shape, moves, hurry)
        keep(row, moves, placed + shortened)

    # Under a limit, large boards are finished a few at a time, so that Ctrl-C keeps them. That has
    # a clock of its own: it must neither take the search's seconds nor delay the end without bound.
    is_whole = is_always_optimal(goal.shape) or clock.left == math.inf
    step, finishing, hurry = len(group) if is_whole else 2 * CORES, Clock(clock.left), False
    for start in range(0, len(group), step):
        part = Search._make(field[start : start + step] for field in search)
        try:
            prove(part, goal.standard, clock=clock)
        finally:
            for row in np.flatnonzero(part.solved).tolist():
                keep(start + row, part.solution(row))
        if clock.left <= 0:
            break
        spread(construct, (start + np.flatnonzero(~part.solved)).tolist(), finishing)
    rest = [row for row, (index, _) in enumerate(group) if index not in solutions]
    hurry = clock.left <= 0 and len(rest) > _CAREFUL_BOARDS
    spread(construct, rest, Clock())


def distance(board: Any, *, goal: Any = None, time_limit: float | None = None) -> int:
    """The length of a shortest solution. The arguments are those of `solve`.

    Raises `ValueError` if the board is unsolvable, or if the length cannot be proven: the board is
    too large and too far from its goal, or the search has run for `time_limit` seconds.
    """
    clock, board = _as_clock(time_limit), as_board(board)
    goal = as_goal(goal, board.shape)
    tiles = _standard(np.array([board.tiles], np.uint8), goal, "board")
    if tables.has_table(goal.shape):
        return int(tables.look_up(tiles, goal.standard)[0])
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
    tiles = _standard(tiles, goal, "tiles")
    if tables.has_table(shape):
        return tables.look_up(tiles, goal.standard)
    search = prove(Search.of(tiles), goal.standard, _GLANCE)
    prove(search, goal.standard, min(BUDGET, _SHARED // max(len(search.open_rows()), 1)))
    return np.where(search.solved, search.bounds, -1)


def optimal_play(tiles: Tiles, goal: Goal) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Solvable boards' distances, and `(N, 4)` marks on the moves that begin a shortest solution.

    A board that is too deep to prove raises `ValueError`.
    """
    view, goal = goal.to_standard, goal.standard
    tiles = view.tiles(tiles)
    if tables.has_table(goal.shape):
        lengths, marks = tables.look_up(tiles, goal), tables.look_up_moves(tiles, goal)
    else:
        search = prove_all(tiles, goal, lambda row: f"this {shape_name(goal.shape)} board")
        lengths = search.bounds
        marks = optimal_moves(tiles, goal, lengths, search.moves[:, 0])
    return lengths, marks.take(view.actions, axis=1)


def prove_all(tiles: Tiles, goal: Goal, name: Callable[[int], str]) -> Search:
    """Solve boards optimally under a standard goal. The first too deep one raises `ValueError`."""
    search = prove(Search.of(tiles), goal, _GLANCE)
    rest = np.flatnonzero(~search.solved)
    for start in range(0, len(rest), CORES):
        rows = rest[start : start + CORES]
        deep = prove(Search.of(tiles[rows]), goal)
        if not deep.solved.all():
            raise ValueError(
                f"{name(rows[deep.solved.argmin()])} is too far from the goal: its distance is too "
                "large to prove. sample_boards(distance=...) gives boards that are near enough"
            )
        search.bounds[rows], search.moves[rows] = deep.bounds, deep.moves
    return search


def optimal_moves(
    tiles: Tiles, goal: Goal, lengths: NDArray[Any], first: NDArray[Any], away: Any = NO_MOVE
) -> NDArray[np.bool_]:
    """`(N, 4)` marks on the moves that begin a shortest solution, under a standard goal.

    `first` is each board's first such move, and `away` one that is known not to be. Only the other
    moves need a search.
    """
    if tables.has_table(goal.shape):
        return tables.look_up_moves(tiles, goal)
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


def _standard(tiles: Tiles, goal: Goal, name: str) -> Tiles:
    require_solvable(goal, tiles, name)
    return goal.to_standard.tiles(tiles)


def _as_clock(time_limit: float | None) -> Clock:
    return Clock(math.inf if time_limit is None else real_number("time_limit", time_limit, 0))
