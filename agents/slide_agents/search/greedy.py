"""Playing many boards to the end with one batched policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import Board, Solution, rules
from slide_env._utils.checks import refuse
from slide_env.config import EnvConfig
from slide_env.goals import Goal, as_goal
from slide_env.rules import NO_MOVE, Tiles

Chooser: TypeAlias = Callable[[Tiles, NDArray[np.int64], NDArray[np.bool_]], Any]
"""`(tiles, last moves, masks) -> actions`, for the boards that are still in play."""


@dataclass(frozen=True)
class Attempts:
    """One attempt at each of N boards. Board `i`'s moves are `moves[i, :lengths[i]]`."""

    moves: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    solved: NDArray[np.bool_]
    looped: NDArray[np.bool_]
    nodes: NDArray[np.int64]
    goal: Goal | None = None

    def solution(self, index: int, board: Board) -> Solution:
        moves = self.moves[index, : self.lengths[index]].tolist()
        solved = bool(self.solved[index])
        # An agent proves nothing, except by meeting the Manhattan bound.
        aim = as_goal(self.goal, board.shape)
        optimal = solved and len(moves) == aim.manhattan(np.array(board.tiles))
        return Solution(moves, solved, optimal, int(self.nodes[index]), board, goal=aim.board)


def play_out(
    choose: Chooser, tiles: Tiles, config: EnvConfig, deterministic: bool, looks_ahead: bool = False
) -> Attempts:
    """Play each board until it is solved or out of steps.

    A player that comes back to a state has looped, and a deterministic one stops there. Its state
    is the board, and under `mask_undo` the last move too. An invalid move costs a step, as in the
    env, so it stays among the moves of a player that is not deterministic. One that `looks_ahead`
    evaluates a node for each allowed move.
    """
    shape, count = config.shape, len(tiles)
    sources, masks = rules.source_cells(shape), rules.move_masks(shape, config.mask_undo)
    goal = config.goal.tiles
    solved = (tiles == goal).all(axis=1)
    looped, lengths, nodes = np.zeros(count, np.bool_), *np.zeros((2, count), np.int64)
    columns: list[NDArray[np.uint8]] = []

    live = np.flatnonzero(~solved)
    tiles, last = tiles[live], np.full(len(live), NO_MOVE)
    seen_tiles, seen_last = tiles.copy(), last.copy()
    while len(live) and len(columns) < config.max_steps:
        rows, blank = np.arange(len(live)), tiles.argmin(axis=1)
        nodes[live] += masks[blank, last].sum(axis=1) if looks_ahead else 1
        actions = _checked(choose(tiles.copy(), last.copy(), masks[blank, last]), len(live))
        source = sources[blank, actions]
        valid = source >= 0
        source = np.where(valid, source, blank)
        tiles[rows, blank] = tiles[rows, source]
        tiles[rows, source] = 0
        last = np.where(valid, actions, last)
        columns.append(np.zeros(count, np.uint8))
        columns[-1][live] = actions
        lengths[live] += valid if deterministic else 1

        again = (tiles == seen_tiles).all(axis=1) & ((last == seen_last) | (not config.mask_undo))
        looped[live] |= again | ~valid
        solved[live] = (tiles == goal).all(axis=1)
        # Brent's method: compare with the state at the last power of two, or at one late mark.
        if len(columns).bit_count() == 1 or len(columns) == config.max_steps * 3 // 4:
            seen_tiles, seen_last = tiles.copy(), last.copy()
        going = ~(solved[live] | (looped[live] & deterministic))
        live, tiles, last = live[going], tiles[going], last[going]
        seen_tiles, seen_last = seen_tiles[going], seen_last[going]

    moves = np.stack(columns, axis=1) if columns else np.zeros((count, 0), np.uint8)
    return Attempts(moves, lengths, solved, looped & ~solved, nodes, config.goal)


def _checked(actions: Any, count: int) -> NDArray[np.int64]:
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu" or (array >> 2).any():
        raise refuse("the policy's answer", f"{count:,} actions from 0 to 3, one a board", actions)
    return array.astype(np.int64)
