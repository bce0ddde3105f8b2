"""Playing many boards to the end with one batched policy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import Board, Solution, rules
from slide_env._utils.checks import refuse
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.rules import NO_MOVE, Tiles

Chooser: TypeAlias = Callable[..., Any]
"""`(tiles, last moves, masks) -> actions`, for the boards that are still in play."""

_STATES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Attempts:
    """One attempt at each of N boards. Board `i`'s moves are `moves[i, :lengths[i]]`."""

    moves: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    solved: NDArray[np.bool_]
    looped: NDArray[np.bool_]
    nodes: NDArray[np.int64]
    goal: Goal | None = None
    reasons: Mapping[int, str] | None = None
    """Why boards failed, where there is more to say than `looped` does."""

    def solution(self, index: int, board: Board) -> Solution:
        moves = self.moves[index, : self.lengths[index]].tolist()
        solved = bool(self.solved[index])
        # An agent proves nothing, except by meeting the Manhattan bound.
        aim = as_goal(self.goal, board.shape)
        optimal = solved and len(moves) == aim.manhattan(np.array(board.tiles))
        return Solution(moves, solved, optimal, int(self.nodes[index]), board, goal=aim.board)


def play_out(
    choose: Chooser,
    tiles: Tiles,
    config: EnvConfig,
    deterministic: bool,
    looks_ahead: bool = False,
    pictures: NDArray[np.intp] | None = None,
) -> Attempts:
    """Play each board until it is solved or out of steps.

    A player has looped if it came back to a state, and made the same move from it every time. A
    deterministic one is stopped soon after. Its state is the board, and under `mask_undo` the last
    move too. An invalid move costs a step, as in the env, so it stays among the moves of a player
    that is not deterministic. One that `looks_ahead` evaluates a node for each allowed move. Each
    board's entry in `pictures` is passed on to `choose`, as a fourth argument.
    """
    shape, count = config.shape, len(tiles)
    sources, masks = rules.source_cells(shape), rules.move_masks(shape, config.mask_undo)
    goal = config.goal.tiles
    solved = (tiles == goal).all(axis=1)
    looped, lengths, nodes = np.zeros(count, np.bool_), *np.zeros((2, count), np.int64)
    columns: list[NDArray[np.uint8]] = []
    reasons: dict[int, str] = {}

    live = np.flatnonzero(~solved)
    starts, tiles, last = tiles, tiles[live], np.full(len(live), NO_MOVE)
    seen_tiles, seen_last = tiles.copy(), last.copy()
    while len(live) and len(columns) < config.max_steps:
        blank, shown = tiles.argmin(axis=1), [] if pictures is None else [pictures[live]]
        nodes[live] += masks[blank, last].sum(axis=1) if looks_ahead else 1
        actions = _checked(choose(tiles.copy(), last.copy(), masks[blank, last], *shown), len(live))
        valid = _slide(tiles, blank, sources[blank, actions]) != blank
        last = np.where(valid, actions, last)
        columns.append(np.zeros(count, np.uint8))
        columns[-1][live] = actions
        lengths[live] += valid if deterministic else 1

        again = (tiles == seen_tiles).all(axis=1) & ((last == seen_last) | (not config.mask_undo))
        looped[live] = (again | ~valid) & deterministic
        if deterministic and not valid.all():
            reasons |= dict.fromkeys(live[~valid].tolist(), "went into a loop of one invalid move")
        solved[live] = (tiles == goal).all(axis=1)
        # Brent's method: compare with the state at the last power of two.
        if len(columns).bit_count() == 1:
            seen_tiles, seen_last = tiles.copy(), last.copy()
        going = ~(solved[live] | looped[live])
        live, tiles, last = live[going], tiles[going], last[going]
        seen_tiles, seen_last = seen_tiles[going], seen_last[going]

    moves = np.stack(columns, axis=1) if columns else np.zeros((count, 0), np.uint8)
    # Brent's method notices a loop late, so those that ran out of steps may be in one too.
    step = max(1, _STATES_AT_ONCE // config.max_steps)
    for part in (live[at : at + step] for at in range(0, len(live), step)):
        looped[part] = _went_round(starts[part], moves[part], config)
    return Attempts(moves, lengths, solved, looped & ~solved, nodes, config.goal, reasons)


def _slide(tiles: Tiles, blank: NDArray[np.intp], source: NDArray[Any]) -> NDArray[np.intp]:
    """Move each board in place, unless its `source` is -1, and give the blank's new cell."""
    rows, source = np.arange(len(tiles)), np.where(source >= 0, source, blank)
    tiles[rows, blank] = tiles[rows, source]
    tiles[rows, source] = 0
    return source


def _went_round(tiles: Tiles, moves: NDArray[np.uint8], config: EnvConfig) -> NDArray[np.bool_]:
    """Replay the moves, and tell the states apart by 64-bit Zobrist keys."""
    rng, sources = np.random.default_rng(0), rules.source_cells(config.shape)
    of_tile = rng.integers(1 << 64, size=(config.cells, config.cells), dtype=np.uint64)
    of_last = rng.integers(1 << 64, size=NO_MOVE + 1, dtype=np.uint64) * config.mask_undo
    rows, blank, last = np.arange(len(tiles)), tiles.argmin(axis=1), np.full(len(tiles), NO_MOVE)
    keys, states = np.zeros(len(tiles), np.uint64), [of_last[last]]
    for actions in moves.T:
        source = _slide(tiles, blank, sources[blank, actions])
        keys ^= of_tile[tiles[rows, blank], source] ^ of_tile[tiles[rows, blank], blank]
        blank, last = source, np.where(source != blank, actions, last)
        states.append(keys ^ of_last[last])
    path = np.stack(states, axis=1)
    order = path[:, :-1].argsort(axis=1)
    left, made = (np.take_along_axis(each, order, axis=1) for each in (path, moves))
    wavered = ((left[:, 1:] == left[:, :-1]) & (made[:, 1:] != made[:, :-1])).any(axis=1)
    repeated = (path[:, :-1] == path[:, -1:]).any(axis=1) & ~wavered
    # A player that mostly wavers is random, and where it repeated itself that was chance.
    return np.asarray(repeated & (repeated.sum() >= wavered.sum()))


def _checked(actions: Any, count: int) -> NDArray[np.int64]:
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu" or (array >> 2).any():
        raise refuse("the policy's answer", f"{count:,} actions from 0 to 3, one a board", actions)
    return array.astype(np.int64)
