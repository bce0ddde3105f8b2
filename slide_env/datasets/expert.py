"""The solver's play as a dataset, for imitation learning and offline RL."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import real_number
from slide_env._utils.limits import require_memory
from slide_env._utils.progress import progress_bar
from slide_env.arrays import moved, require_solvable, tiles_and_shape
from slide_env.board import as_board
from slide_env.datasets.held_out import as_many, excluded_keys, is_kept, read_file
from slide_env.datasets.sampling import own_stream
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import NO_MOVE, Tiles
from slide_env.scrambling import FACES, rolled_moves
from slide_env.solver import has_table, tables

Rows = dict[str, NDArray[Any]]


def demonstrations(
    boards: Any,
    epsilon: float = 0.0,
    exclude: Any = (),
    seed: int | None = None,
    goal: Any = None,
) -> dict[str, NDArray[Any]]:
    """Optimal play from each board, as arrays with a row for each step, episode after episode.

    An episode ends on the goal, which has no row, or at the env's default `max_steps`. A board
    that is too deep for its distance to be proven raises `ValueError`.

    Args:
        boards: Where the episodes start: boards of one size, an array or a file.
        epsilon: How often a move is drawn evenly from the valid ones, and not chosen.
        exclude: Boards whose rows are left out. Play goes on through them.
        seed: Decides the random moves.
        goal: `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.

    Returns:
        boards: `(N, cells)` uint8, the board before the move.
        actions: `(N,)` int64, the move that was made.
        distances: `(N,)` int64, the board's true distance.
        optimal_actions: `(N, 4)` bool, the moves that begin a shortest solution.
        episodes: `(N,)` int64, the index of the episode's start among the boards given.
    """
    epsilon, stream = real_number("epsilon", epsilon, 0, 1), own_stream(seed)
    tiles, aim = _starts(boards, goal)
    excluded = excluded_keys(exclude, aim)
    require_memory("boards", len(tiles), _bytes_an_episode(tiles, aim, epsilon))
    parts, standard = [], aim.standard
    with progress_bar("Playing demonstrations") as report:
        for episodes in _batches(len(tiles), aim, epsilon):
            rows = _play(
                aim.to_standard.tiles(tiles[episodes]), episodes, standard, epsilon, stream
            )
            written = aim.from_standard.tiles(rows["tiles"])
            after = aim.from_standard.tiles(moved(rows["tiles"], rows["actions"], aim.shape))
            kept = is_kept(written, excluded) & is_kept(after, excluded)
            rows = _taken(rows, kept)
            part: Rows = {
                "boards": written[kept],
                "actions": aim.from_standard.actions[rows["actions"]].astype(np.int64),
                "distances": rows["distances"],
                "optimal_actions": _marks(rows, standard).take(aim.to_standard.actions, axis=1),
                "episodes": rows["episodes"],
            }
            parts.append(part)
            report((episodes[-1] + 1) / len(tiles))
    return _joined(parts)


def _batches(count: int, goal: Goal, epsilon: float) -> Iterator[NDArray[np.int64]]:
    """Each takes seconds at most. They start small, so that deep boards are refused at once."""
    largest = 8192 if has_table(goal.shape) else 16 + int(500 * (1 - epsilon) ** 2)
    start, size = 0, 2
    while start < count:
        yield np.arange(start, min(start + size, count), dtype=np.int64)
        start, size = start + size, min(16 * size, largest)


def _play(
    tiles: Tiles, episodes: NDArray[np.int64], goal: Goal, epsilon: float, stream: SplitMix64
) -> Rows:
    """The episodes step together. Each follows its solution, and is solved again if it strays."""
    plans = dict(zip(episodes.tolist(), _solutions(tiles, episodes, goal), strict=True))
    rolled, steps = rolled_moves(goal.shape)[:, NO_MOVE], []
    rows: Rows = {"tiles": tiles, "episodes": episodes, "away": np.full(len(tiles), NO_MOVE)}
    for step in range(rules.usual_step_limit(goal.shape)):
        rows["distances"] = np.array([len(plans[e]) for e in rows["episodes"].tolist()], np.int64)
        steps.append(rows := _taken(rows, rows["distances"] > 0))
        tiles, episodes = rows["tiles"], rows["episodes"]
        rows["first"] = np.array([plans[e].pop(0) for e in episodes.tolist()], np.intp)
        rows["actions"] = actions = rows["first"].copy()
        if epsilon:
            noisy = np.array(stream.many_below(1 << 32, len(tiles))) < epsilon * (1 << 32)
            faces = np.array(stream.many_below(FACES, int(noisy.sum())), np.intp)
            actions[noisy] = rolled[tiles[noisy].argmin(axis=1), faces]
        if not len(tiles):
            break
        tiles, strayed = moved(tiles, actions, goal.shape), actions != rows["first"]
        if strayed.any():
            again = _solutions(tiles[strayed], episodes[strayed], goal, step + 1)
            plans.update(zip(episodes[strayed].tolist(), again, strict=True))
        # The undo of an optimal move leads away from the goal.
        rows = {"tiles": tiles, "episodes": episodes}
        rows["away"] = np.where(strayed, NO_MOVE, actions ^ 1)
    rows = _joined(steps)
    return _taken(rows, rows["episodes"].argsort(kind="stable"))


def _solutions(tiles: Tiles, episodes: NDArray[Any], goal: Goal, step: int = 0) -> list[list[int]]:
    """Each board's first shortest solution, in the order U, D, L, R."""
    if has_table(goal.shape):
        return tables.descend(tiles, goal)
    from slide_env.solver import search

    found = search.prove(tiles, goal)
    for episode in episodes[~found.solved][:1]:
        raise ValueError(
            f"boards[{episode}] is too far from the goal to prove a shortest solution"
            f"{f' after {step} steps under this epsilon' * (step > 0)}: beyond 12 cells and 4x4, "
            "only shallow boards can be proven. sample_boards(distance=...) gives such boards"
        )
    return [found.solution(row) for row in range(len(tiles))]


def _marks(rows: Rows, goal: Goal) -> NDArray[np.bool_]:
    """`optimal_play`'s marks, without searching again for what the play has shown."""
    tiles, distances, first = rows["tiles"], rows["distances"], rows["first"][:, None]
    if has_table(goal.shape):
        return tables.look_up_play(tiles, goal)[1]
    from slide_env.solver import search

    actions, valid = np.arange(4), rules.source_cells(goal.shape)[tiles.argmin(axis=1)] >= 0
    marks: NDArray[np.bool_] = actions == first
    unknown = valid & (actions > first) & (actions != rows["away"][:, None])
    for distance in np.unique(distances[unknown.any(axis=1) & (distances > 1)]).tolist():
        at, moves = np.nonzero(unknown & (distances == distance)[:, None])
        after = moved(tiles[at], moves, goal.shape)
        closer = search.prove(after, goal, limit=distance - 1, budget=search.NO_BUDGET)
        marks[at, moves] = closer.solved
    return marks


def _taken(rows: Rows, chosen: NDArray[Any]) -> Rows:
    return {key: column[chosen] for key, column in rows.items()}


def _joined(parts: list[Rows]) -> Rows:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _bytes_an_episode(tiles: Tiles, goal: Goal, epsilon: float) -> int:
    """About: a distance is up to twice the Manhattan distance, and a random move gains nothing."""
    steps = 2 * goal.manhattan(tiles[:1000]).mean() / max(1 - epsilon, 1e-9)
    return int(min(steps, rules.usual_step_limit(goal.shape)) + 1) * 2 * (len(goal.tiles) + 28)


def _starts(boards: Any, goal: Any) -> tuple[Tiles, Goal]:
    """Solvable boards of one size, as written. A file's own goal holds where none is given."""
    name: Any = "boards"
    if isinstance(boards, str | os.PathLike):
        path, listing = boards, read_file("boards", boards, None, goal)
        boards, goal, name = (
            listing.written,
            listing.goal,
            lambda row: f"{path}, line {listing.lines[row]}",
        )
    size = None
    with suppress(ValueError):  # a goal that is a board tells the size of flat boards
        size = as_board(goal).shape
    tiles, shape = tiles_and_shape(as_many("boards", boards), size)
    require_solvable(as_goal(goal, shape), tiles, name)
    return tiles, as_goal(goal, shape)
