"""Greedy and sampled play: many boards at once, one move at a time, with no search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents._utils.messages import spell
from slide_env import Board, Solution, rules
from slide_env._utils.checks import real_number, refuse, whole_number
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import NO_MOVE, Tiles

Array: TypeAlias = NDArray[Any]
Chooser: TypeAlias = Callable[..., Any]
"""`(tiles, last moves, masks, pictures) -> actions`, for the boards that are still in play."""
Noise: TypeAlias = Callable[[tuple[int, ...]], Array]

_RECENT_STEPS = 1024  # the last steps before the limit, in which any loop is found
_FEW = 8  # boards, among which a search for equal ones takes longer than it saves
_NEVER = np.array(-np.inf, np.float32)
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
    reasons: dict[int, str] = field(default_factory=dict)
    """Why boards failed, where there is more to say than `looped` does."""

    @classmethod
    def of(cls, paths: Sequence[Sequence[int]], solved: Any, nodes: Any, goal: Goal) -> "Attempts":
        """From each board's moves, for a player whose loops are not looked for."""
        lengths, solved = np.array([len(path) for path in paths], np.int64), np.array(solved, bool)
        moves = np.zeros((len(paths), lengths.max(initial=0)), np.uint8)
        moves[np.arange(moves.shape[1]) < lengths[:, None]] = list(b"".join(map(bytes, paths)))
        return cls(moves, lengths, solved, np.zeros_like(solved), np.array(nodes, np.int64), goal)

    def solution(self, index: int, board: Board) -> Solution:
        """The attempt at `board`, which was number `index`, without any invalid moves."""
        moves, solved = [], bool(self.solved[index])
        blank, sources = board.tiles.index(0), rules.source_cells(board.shape).tolist()
        for move in self.moves[index, : self.lengths[index]].tolist():
            if sources[blank][move] >= 0:
                blank = sources[blank][move]
                moves.append(move)
        # Only meeting the Manhattan bound proves that a player's solution is optimal.
        optimal = solved and len(moves) == self.goal.manhattan(np.array(board.tiles))
        return Solution(moves, solved, optimal, int(self.nodes[index]), board, goal=self.goal.board)


def play_out(
    choose: Chooser,
    tiles: Tiles,
    config: EnvConfig,
    deterministic: bool | None,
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
            None is unknown: it plays to the limit, and then its moves show whether it looped.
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
    states: list[Array] = []

    def attempts() -> Attempts:
        table = np.stack(moves, axis=1) if moves else np.zeros((count, 0), np.uint8)
        return Attempts(table, lengths, solved, looped, nodes, config.goal, reasons)

    live = np.flatnonzero(~solved)
    tiles, last, weights = tiles[live], np.full(len(live), NO_MOVE), _hash_weights(config.cells + 1)
    blank, hashes = tiles.argmin(axis=1), _hashes(tiles)
    undo = weights[0] * config.mask_undo
    now, at_goal = hashes + last * undo, _hashes(config.goal.tiles[None])
    # Gosper's method: row k keeps a state for 2^(k+1) steps, so a loop is seen within two rounds.
    kept = np.tile(now, (config.max_steps.bit_length() if deterministic else 0, 1))
    try:
        while len(live) and len(moves) < config.max_steps:
            masks, shown = allowed[blank, last], None if pictures is None else pictures[live]
            nodes[live] += masks.sum(axis=1) if looks_ahead else 1
            actions = _checked(choose(tiles.copy(), last.copy(), masks, shown), live)
            moves.append(_scattered(actions, live, count))
            if deterministic is not False and config.max_steps - len(moves) < _RECENT_STEPS:
                states.append(_scattered(now, live, count))

            each, source = np.arange(len(live)), sources[blank, actions]
            source = np.where(valid := source >= 0, source, blank)
            tile = tiles[each, source]
            tiles[each, blank], tiles[each, source] = tile, 0
            hashes += tile * (weights[1 + blank] - weights[1 + source])
            blank, last = source, np.where(valid, actions, last)
            now = hashes + last * undo
            lengths[live] += valid if deterministic else 1
            if np.count_nonzero(ended := hashes == at_goal):
                ended = solved[live] = (tiles == config.goal.tiles).all(axis=1)
            if deterministic:
                looped[live] = stuck = ~valid | (kept == now).any(axis=0)
                kept[(len(moves) & -len(moves)).bit_length() - 1], ended = now, ended | stuck
            if np.count_nonzero(ended):
                reasons |= dict.fromkeys(live[looped[live] & ~valid].tolist(), _INVALID_MOVE)
                going = (each[~ended] for each in (live, tiles, blank, last, hashes, now))
                (live, tiles, blank, last, hashes, now), kept = going, kept[:, ~ended]
    except BaseException as error:
        vars(error)["played_so_far"] = attempts()  # `evaluate` reports the games that had ended
        raise

    for earlier in states if len(live) else ():
        looped[live] |= earlier[live] == now
    if deterministic is None and looped.any():
        varied = (
            _varied(np.stack(states, axis=1), np.stack(moves[-len(states) :], axis=1)) & ~solved
        )
        looped &= ~varied
        looped &= looped.sum() >= varied.sum()  # a random player repeats itself only by chance
    return attempts()


def sampling(temperature: float, seed: int | None, beam_width: int = 1) -> Noise | None:
    """Noise for logits, or None for greedy play.

    The highest logit plus noise is a draw from `softmax(logits / temperature)`.
    """
    temperature = real_number(spell("temperature"), temperature, 0)
    rng = np.random.default_rng(None if seed is None else whole_number(spell("seed"), seed, 0))
    if temperature and beam_width > 1:
        names = f"{spell('temperature')} or {spell('beam_width')}"
        raise ValueError(f"give {names}, not both: a beam search draws no moves")
    return (lambda shape: rng.gumbel(0, temperature, shape)) if temperature else None


class BestLogit:
    """A `Chooser` that takes the allowed move with the highest logit, after any `noise`.

    Games merge as they near the goal, so it asks `logits_of(tiles, pictures)` once about equal
    boards. It also keeps the logits of the start boards, which on a small size may be all boards.
    """

    def __init__(
        self, logits_of: Callable[..., Array], obeys_masks: bool, noise: Noise | None = None
    ) -> None:
        self._logits_of, self._obeys_masks, self._noise = logits_of, obeys_masks, noise
        self._starts: tuple[Array, Array] | None = None

    def __call__(self, tiles: Tiles, last: Any, masks: Array, pictures: Any) -> Any:
        logits = (self._logits_of if len(tiles) < _FEW else self._each_once)(tiles, pictures)
        scores = logits + self._noise(masks.shape) if self._noise else logits
        return (np.where(masks, scores, _NEVER) if self._obeys_masks else scores).argmax(1)

    def _each_once(self, tiles: Tiles, pictures: Any) -> Array:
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
        return logits[places]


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
    if array.shape != live.shape or array.dtype.kind not in "iu" or np.count_nonzero(array >> 2):
        allowed = f"{len(live):,} actions from 0 to 3, one a board"
        raise refuse("the policy's answer", allowed, actions)
    return array.astype(np.uint8)
