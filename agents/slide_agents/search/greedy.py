"""Greedy play: many boards at once, one move at a time, with no search."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import Board, Solution, rules
from slide_env._utils.checks import refuse
from slide_env.arrays import moved
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import NO_MOVE, Tiles

Array: TypeAlias = NDArray[Any]
Chooser: TypeAlias = Callable[..., Any]
"""`(tiles, last moves, masks, pictures) -> actions`, for the boards that are still in play."""

_RECENT_STEPS = 1024  # remembered for a player that may be random, which can play for very long
_INVALID_MOVE = "went into a loop of one invalid move"


@dataclass(frozen=True)
class Attempts:
    """One attempt at each of N boards. Board `i`'s moves are `moves[i, :lengths[i]]`."""

    moves: NDArray[np.uint8]
    lengths: NDArray[np.int64]
    solved: NDArray[np.bool_]
    looped: NDArray[np.bool_]
    nodes: NDArray[np.int64]
    goal: Goal
    reasons: Mapping[int, str] = field(default_factory=dict)
    """Why boards failed, where there is more to say than `looped` does."""

    def solution(self, index: int, board: Board) -> Solution:
        """The attempt at `board`, which was number `index`."""
        moves, solved = self.moves[index, : self.lengths[index]].tolist(), bool(self.solved[index])
        # Only meeting the Manhattan bound proves that a player's solution is optimal.
        optimal = solved and len(moves) == self.goal.manhattan(np.array(board.tiles))
        return Solution(moves, solved, optimal, int(self.nodes[index]), board, goal=self.goal.board)


def play_out(
    choose: Chooser,
    tiles: Tiles,
    config: EnvConfig,
    deterministic: bool,
    looks_ahead: bool = False,
    pictures: Array | None = None,
) -> Attempts:
    """Play each board until it is solved or out of steps.

    A player has looped if it came back to a state and made the same move from it each time. The
    state is the board, and under `mask_undo` the last move too.

    Args:
        choose: The player.
        tiles: The `(N, cells)` boards.
        config: The env, for its goal, masks and step limit.
        deterministic: Whether the player always makes the same move from a state. If so, a loop or
            an invalid move ends its attempt. If not, an invalid move costs a step, as in the env.
        looks_ahead: Count a node for each allowed move, and not one for each step.
        pictures: For each board, the index of the picture that it is cut from.
    """
    shape, count = config.shape, len(tiles)
    allowed, sources = rules.move_masks(shape, config.mask_undo), rules.source_cells(shape)
    solved, looped = (tiles == config.goal.tiles).all(axis=1), np.zeros(count, np.bool_)
    lengths, nodes = np.zeros((2, count), np.int64)
    reasons: dict[int, str] = {}
    # The two histories have an array for each step, with an entry for each board.
    moves: list[Array] = []
    states: deque[Array] = deque(maxlen=None if deterministic else _RECENT_STEPS)

    def attempts() -> Attempts:
        table = np.stack(moves, axis=1) if moves else np.zeros((count, 0), np.uint8)
        return Attempts(table, lengths, solved, looped, nodes, config.goal, reasons)

    live = np.flatnonzero(~solved)
    tiles, last = tiles[live], np.full(len(live), NO_MOVE)
    try:
        while len(live) and len(moves) < config.max_steps:
            blank, shown = tiles.argmin(axis=1), None if pictures is None else pictures[live]
            masks = allowed[blank, last]
            nodes[live] += masks.sum(axis=1) if looks_ahead else 1
            actions = _checked(choose(tiles.copy(), last.copy(), masks, shown), live)
            states.append(_scattered(_hashes(tiles, last * config.mask_undo), live, count))
            moves.append(_scattered(actions, live, count))

            valid = sources[blank, actions] >= 0
            tiles[valid], last[valid] = moved(tiles[valid], actions[valid], shape), actions[valid]
            lengths[live] += valid if deterministic else 1
            solved[live] = (tiles == config.goal.tiles).all(axis=1)
            if deterministic:
                looped[live] = ~valid
                reasons |= dict.fromkeys(live[~valid].tolist(), _INVALID_MOVE)
            # A loop never ends, so look for one only after 1, 2, 4, ... steps and the last.
            if len(moves) == config.max_steps or (deterministic and len(moves).bit_count() == 1):
                now = _hashes(tiles, last * config.mask_undo)
                looped[live] = np.any([earlier[live] == now for earlier in states], axis=0)
            going = ~(solved[live] | looped[live])
            live, tiles, last = live[going], tiles[going], last[going]
    except BaseException as error:
        vars(error)["played_so_far"] = attempts()  # `evaluate` reports the games that had ended
        raise

    if not deterministic and looped.any():
        varied = (
            _varied(np.stack(states, axis=1), np.stack(moves[-len(states) :], axis=1)) & ~solved
        )
        looped &= ~varied
        looped &= looped.sum() >= varied.sum()  # a random player repeats itself only by chance
    return attempts()


class BestLogit:
    """A `Chooser` that takes the allowed move with the highest logit.

    Games merge as they near the goal, so it asks `logits_of(tiles, pictures)` once about equal
    boards. It also keeps the logits of the start boards, which on a small size may be all boards.
    """

    def __init__(self, logits_of: Callable[[Tiles, Array | None], Array], obeys_masks: bool):
        self._logits_of, self._obeys_masks = logits_of, obeys_masks
        self._starts: tuple[Array, Array] | None = None

    def __call__(self, tiles: Tiles, last: Any, masks: Array, pictures: Any) -> Array:
        hashes = _hashes(tiles, pictures)
        keys, rows, places = np.unique(hashes, return_index=True, return_inverse=True)
        logits, new = np.empty((len(keys), 4), np.float32), np.ones(len(keys), np.bool_)
        if self._starts is None:
            self._starts = keys, logits
        else:
            found = self._starts[0].searchsorted(keys) % len(self._starts[0])
            logits, new = self._starts[1][found], self._starts[0][found] != keys
        if new.any():
            shown = None if pictures is None else pictures[rows[new]]
            logits[new] = self._logits_of(tiles[rows[new]], shown)
        allowed = masks | (not self._obeys_masks)
        return np.asarray(np.where(allowed, logits[places], -np.inf).argmax(axis=1))


def _hashes(tiles: Tiles, extra: Array | None = None) -> NDArray[np.int64]:
    """A 64-bit hash of each board, together with an `extra` whole number for each."""
    weights = _hash_weights(tiles.shape[1] + 1)
    return np.asarray(tiles @ weights[1:] + (0 if extra is None else extra * weights[0]))


@cache
def _hash_weights(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(-(1 << 63), 1 << 63, count)


def _scattered(values: Array, places: Array, count: int) -> Array:
    spread = np.zeros(count, values.dtype)
    spread[places] = values
    return spread


def _varied(states: Array, moves: Array) -> NDArray[np.bool_]:
    """For each row, whether two different moves were made from one state."""
    pairs = np.sort(states << 2 | moves, axis=1)
    changes = pairs[:, 1:] ^ pairs[:, :-1]
    return np.asarray(((changes > 0) & (changes < 4)).any(axis=1))


def _checked(actions: Any, live: Array) -> NDArray[np.uint8]:
    array = np.asarray(actions)
    if array.shape != live.shape or array.dtype.kind not in "iu" or (array >> 2).any():
        allowed = f"{len(live):,} actions from 0 to 3, one a board"
        raise refuse("the policy's answer", allowed, actions)
    return array.astype(np.uint8)
