"""The solver's play as a dataset, for imitation learning and offline RL."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import real_number, refuse, require_memory
from slide_env._utils.progress import progress_bar
from slide_env.arrays import moved, require_solvable, tiles_and_shape
from slide_env.board import Board, as_board
from slide_env.datasets.held_out import as_many, excluded_keys, is_kept, read_file
from slide_env.datasets.sampling import own_stream
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import NO_MOVE, Tiles
from slide_env.scrambling import FACES, rolled_moves
from slide_env.solution import Solution, why_not_solved
from slide_env.solver import has_table
from slide_env.solver.proving import BUDGET, GLANCE, prove
from slide_env.solver.search import Search
from slide_env.solver.solving import optimal_moves, solve_many

Rows = dict[str, NDArray[Any]]
# A plan is our search's own, or one that its teacher calls optimal, or neither.
_PROVEN, _CLAIMED, _UNPROVEN = range(3)


def demonstrations(
    boards: Any,
    epsilon: float = 0.0,
    exclude: Any = (),
    seed: int | None = None,
    goal: Any = None,
    teacher: Callable[[Board], Solution] | None = None,
) -> dict[str, NDArray[Any]]:
    """Expert play from each board, as arrays with a row for each step, episode after episode.

    An episode ends on the goal, which has no row, or at the env's default `max_steps`.

    Args:
        boards: Where the episodes start: boards of one size, an array or a file.
        epsilon: How often a move is drawn evenly from the valid ones, and not chosen.
        exclude: Boards to hold out, with their mirror images. A row is left out if its board is
            one of them, or if its move leads to one. Play goes on through them.
        seed: Decides the random moves.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
        teacher: A function from a `Board` to a `Solution` for `goal`. By default `solve`.

    Returns:
        A dict of these arrays.

        - `boards`: `(N, cells)` uint8, the board before the move.
        - `actions`: `(N,)` int64, the move that was made.
        - `distances`: `(N,)` int64, the board's true distance, or -1 where none is proven.
        - `optimal_actions`: `(N, 4)` bool, the moves that begin a shortest solution, if proven.
        - `episodes`: `(N,)` int64, the index of the episode's start among the boards given.
        - `moves_to_go`: `(N,)` int64, the length of the teacher's solution from this board on.
    """
    if not (teacher is None or callable(teacher)):
        raise refuse("teacher", "a function from a Board to a Solution", teacher)
    epsilon, stream = real_number("epsilon", epsilon, 0, 1), own_stream(seed)
    tiles, goal = _starts(boards, goal)
    excluded, there, back = excluded_keys(exclude, goal), goal.to_standard, goal.from_standard
    # A distance is up to twice the Manhattan distance, and a random move gains nothing.
    steps = 2 * goal.manhattan(tiles[:1000]).mean() / max(1 - epsilon, 1e-9)
    steps = int(min(steps, rules.usual_step_limit(goal.shape))) + 1
    require_memory("boards", len(tiles), steps * 2 * (len(goal.tiles) + 36))

    # A batch's size decides which episode gets which random move.
    largest = 8192 if has_table(goal.shape) else 16 + int(500 * (1 - epsilon) ** 2)
    parts, start, size = [], 0, 2
    with progress_bar("Playing demonstrations") as report:
        while start < len(tiles):
            batch = there.tiles(tiles[start : start + size])
            rows = _play(batch, start, goal, epsilon, stream, teacher)
            rows["boards"] = back.tiles(rows["boards"])
            rows["actions"] = back.actions[rows["actions"]].astype(np.int64)
            rows["optimal_actions"] = rows["optimal_actions"].take(there.actions, axis=1)
            if excluded:
                after = moved(rows["boards"], rows["actions"], goal.shape)
                kept = is_kept(rows["boards"], excluded) & is_kept(after, excluded)
                rows = {key: column[kept] for key, column in rows.items()}
            parts.append(rows)
            start, size = start + size, min(16 * size, largest)
            report(min(start / len(tiles), 1))
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _starts(boards: Any, goal: Any) -> tuple[Tiles, Goal]:
    """Solvable boards of one size, as written. A file's own goal holds where none is given."""
    if isinstance(boards, str | os.PathLike):
        listing = read_file("boards", boards, None, goal)
        boards, goal = listing.written, listing.goal
    size = None
    with suppress(ValueError):  # a goal that is a board tells the size of flat boards
        size = as_board(goal).shape
    tiles, shape = tiles_and_shape(as_many("boards", boards), size)
    require_solvable(as_goal(goal, shape), tiles, "boards")
    return tiles, as_goal(goal, shape)


class _Plans:
    """Each episode's solution from where it last strayed, as seen under the standard goal."""

    def __init__(self, count: int, goal: Goal, teacher: Any) -> None:
        self._goal, self._teacher = goal, teacher
        self.moves = np.zeros((count, max(200, rules.usual_step_limit(goal.shape))), np.uint8)
        self.lengths, self.kinds = np.zeros((2, count), np.int64)

    def make(self, rows: NDArray[np.intp], tiles: Tiles, name: Callable[[int], str]) -> None:
        goal, search = self._goal, Search.of(tiles)
        if self._teacher is None:
            prove(search, goal.standard, GLANCE)
        self.moves[rows, :200], self.lengths[rows] = search.moves, search.bounds
        self.kinds[rows] = _PROVEN
        is_open = ~search.solved & (tiles != goal.standard.tiles).any(axis=1)
        written = goal.from_standard.tiles(tiles[is_open]).tolist()
        boards = [Board._unchecked(each, goal.shape) for each in written]
        answers = map(self._teacher, boards) if self._teacher else solve_many(boards, goal=goal)
        for row, board, answer in zip(rows[is_open].tolist(), boards, answers, strict=True):
            if not isinstance(answer, Solution):
                raise refuse("what teacher returns", "a Solution", answer)
            if reason := why_not_solved(board, answer.moves, goal):
                raise ValueError(f"teacher did not solve {name(row)}: {reason}")
            moves = goal.to_standard.actions[list(answer.moves[: self.moves.shape[1]])]
            self.moves[row, : len(moves)], self.lengths[row] = moves, len(answer.moves)
            self.kinds[row] = _CLAIMED if answer.optimal else _UNPROVEN


def _play(
    tiles: Tiles, start: int, goal: Goal, epsilon: float, stream: SplitMix64, teacher: Any
) -> Rows:
    """The episodes step together. Each follows its solution, and is solved again if it strays."""
    plans = _Plans(len(tiles), goal, teacher)
    plans.make(np.arange(len(tiles)), tiles, lambda row: f"boards[{start + row}]")
    made = np.zeros(len(tiles), np.intp)  # how many moves of its plan each episode has made
    away = np.full(len(tiles), NO_MOVE)  # a move that is known to lead away from the goal
    rolled, steps = rolled_moves(goal.shape)[:, NO_MOVE], []
    for _ in range(rules.usual_step_limit(goal.shape)):
        live = np.flatnonzero(made < plans.lengths)
        boards, first = tiles[live], plans.moves[live, made[live]]
        actions, to_go = first.copy(), plans.lengths[live] - made[live]
        if epsilon:
            noisy = stream.many_below(1 << 32, len(live)) < epsilon * (1 << 32)
            faces = stream.many_below(FACES, int(noisy.sum()))
            actions[noisy] = rolled[boards[noisy].argmin(axis=1), faces]
        steps.append((live, boards, actions, to_go, plans.kinds[live], first, away[live]))
        if not len(live):
            break
        tiles[live], strayed = moved(boards, actions, goal.shape), live[actions != first]
        made[live] += 1
        away[live] = actions ^ 1  # the undo
        if len(strayed):
            plans.make(strayed, tiles[strayed], lambda _: "a board that epsilon led to")
            made[strayed], away[strayed] = 0, NO_MOVE

    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    order = columns[0].argsort(kind="stable")
    episodes, boards, actions, to_go, kinds, first, away = (column[order] for column in columns)
    distances = to_go.copy()
    for kind, budget in ((_CLAIMED, BUDGET), (_UNPROVEN, GLANCE)):
        if (rows := kinds == kind).any():
            search = prove(Search.of(boards[rows]), goal.standard, budget)
            distances[rows] = np.where(search.solved, search.bounds, -1)
            first[rows], away[rows] = search.moves[:, 0], NO_MOVE
    marks = optimal_moves(boards, goal.standard, distances, first, away)
    return {
        "boards": boards,
        "actions": actions,
        "distances": distances,
        "optimal_actions": marks,
        "episodes": start + episodes.astype(np.int64),
        "moves_to_go": to_go,
    }
