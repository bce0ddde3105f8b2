"""The puzzle as a task for language models: a prompt, a verifier, and play in turns."""

import copy
import string
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from slide_env import rules
from slide_env._utils.checks import is_whole, refuse
from slide_env.board import Board, as_board
from slide_env.env.attributes import IndependentCopies
from slide_env.goals import Goal, as_goal, why_unsolvable
from slide_env.rules import Action, Shape, shape_name
from slide_env.solution import LETTERS
from slide_env.solver import distances, tables
from slide_env.text.replies import read_moves
from slide_env.wrappers.base import puzzle_in

_RULES = """\
Solve this {size} sliding-tile puzzle in as few moves as you can. The dot is the blank.

A move slides one tile into the blank, and is named for the way that the tile slides:
U: the tile below the blank slides up.
D: the tile above the blank slides down.
L: the tile to the right of the blank slides left.
R: the tile to the left of the blank slides right.
A move is invalid if there is no such tile.

Goal:
{goal}"""
_ASK_FOR_ALL = "Give all the moves in order, as letters with spaces between, in <answer></answer>."
_ASK_FOR_ONE = "Give your next move, as a letter, in <answer></answer>."
_LONGEST_TEXT = 4096  # the rules and two 15x15 boards take 2,400 characters


@dataclass(frozen=True)
class Verdict:
    """What `verify` made of a reply.

    Attributes:
        solved: Whether every move is valid and the last one ends on the goal.
        moves: The actions that were read, valid or not.
        reward: The optimal length over the reply's if it is solved, and otherwise 0. It is 1 for
            any solution of a board whose optimum cannot be proven.
        reason: Why it is not solved. Empty if it is.
    """

    solved: bool
    moves: tuple[Action, ...]
    reward: float
    reason: str


def prompt(board: Any, goal: Any = None) -> str:
    """The rules, the goal and the board, with a request for the moves in `<answer></answer>`."""
    board = as_board(board)
    _require_solvable(board, aim := as_goal(goal, board.shape))
    return f"{_rules(aim)}\n\nBoard:\n{board}\n\n{_ASK_FOR_ALL}"


def verify(board: Any, reply: Any, goal: Any = None) -> Verdict:
    """Replay the moves in a reply: text, a chat message, or a list of messages that ends with it.

    The moves are those of the last `<answer>` or `\\boxed{}`, or else of a reply that is moves
    alone. No reply raises an error. A bad or unsolvable board, or a bad goal, does.
    """
    board = _parsed(board) if isinstance(board, str) else as_board(board)
    aim = as_goal(goal, board.shape)
    moves: tuple[Action, ...] = ()
    try:
        moves = tuple(read_moves(reply))
        _replay(board, moves, aim)
    except ValueError as error:
        _require_solvable(board, aim)
        return Verdict(False, moves, 0.0, str(error))
    optimal = _distance(board, aim)
    return Verdict(True, moves, optimal / len(moves) if moves and optimal >= 0 else 1.0, "")


class TextPlay(IndependentCopies, gymnasium.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """Play in turns, with text for observations and actions.

    The first observation gives the rules and the goal, and each one shows the board. An action is
    a reply as `verify` reads it. Its moves are steps of the env, up to the first invalid one or the
    episode's end; their rewards add up, and `info` is the last one's. A reply with no move to read
    costs what an invalid move does, and counts towards `max_steps`. `info["reason"]` says what was
    wrong with the reply, and is otherwise empty.
    """

    env: gymnasium.Env[Any, Any]

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        if isinstance(env, gymnasium.vector.VectorEnv):
            raise ValueError(
                "TextPlay wraps a single env, not a vector env: "
                "use gym.make_vec(..., vectorization_mode='sync', wrappers=[TextPlay])"
            )
        self._puzzle = puzzle_in(env, "TextPlay")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.observation_space, self.action_space = (
            gymnasium.spaces.Text(_LONGEST_TEXT, min_length=0, charset=string.printable)
            for _ in range(2)
        )
        self._info: dict[str, Any] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        self._info = self.env.reset(seed=seed, options=options)[1]
        return self._turn(_rules(self._puzzle.config.goal), "")

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if not self._info:
            raise ResetNeeded("call reset() before step()")
        if is_whole(action):
            raise refuse("action", "text, such as 'U' or '<answer>up</answer>'", action)
        try:
            moves, reason = read_moves(action), "the answer holds no moves"
        except ValueError as error:
            moves, reason = [], str(error)
        config, total, solved, truncated = self._puzzle.config, 0.0, False, False
        if not moves:  # with the blank in the middle, there is no invalid move to make in its place
            self._puzzle._steps += 1
            truncated = self._puzzle._steps >= config.max_steps
            self._info = self._info | {"invalid_move": True}
            if "regret" in self._info:
                self._info["regret"] = 1
            total = config.rewards.each_step - config.rewards.invalid_penalty
        for number, move in enumerate(moves, 1):
            _, reward, solved, truncated, self._info = self.env.step(move)
            total += float(reward)
            reason = _invalid(number, move) if self._info["invalid_move"] else ""
            if reason or solved or truncated:
                break
        ending = "Solved." if solved else "You are out of moves." if truncated else ""
        observation, info = self._turn(reason and f"Error: {reason}.", reason, ending)
        return observation, total, solved, truncated, info

    def _turn(self, opening: str, reason: str, ending: str = "") -> tuple[str, dict[str, Any]]:
        allowed = ", ".join(LETTERS[move] for move in np.flatnonzero(self._info["action_mask"]))
        ending = ending or f"You may play {allowed}. {_ASK_FOR_ONE}"
        observation = f"{opening}\n\nBoard:\n{self._puzzle.board}\n\n{ending}".lstrip()
        return observation, copy.deepcopy(self._info) | {"reason": reason}


def _rules(goal: Goal) -> str:
    return _RULES.format(size=shape_name(goal.shape), goal=goal.board)


def _replay(board: Board, moves: tuple[Action, ...], goal: Goal) -> None:
    """Raise `ValueError` with the reason, unless the moves solve the board."""
    sources, tiles, blank = _sources(board.shape), list(board.tiles), board.tiles.index(0)
    solved, solved_at = list(goal.board.tiles), 0
    for number, move in enumerate(moves, 1):
        source = sources[blank][move]
        if source < 0:
            raise ValueError(_invalid(number, move))
        tiles[blank], tiles[source], blank = tiles[source], 0, source
        if tiles == solved:
            solved_at = number
    if tiles == solved:
        return
    if solved_at:
        raise ValueError(f"move {solved_at} solves the board, but more moves follow")
    raise ValueError("the moves do not reach the goal" if moves else "the answer holds no moves")


def _invalid(number: int, move: Action) -> str:
    return f"move {number} ({LETTERS[move]}) is invalid"


@cache
def _sources(shape: Shape) -> list[list[int]]:
    return list(rules.source_cells(shape).tolist())


def _require_solvable(board: Board, goal: Goal) -> None:
    """`Goal.solvable` in plain Python: on one board, NumPy takes longer than all of `verify`."""
    tiles, cols = list(board.tiles), board.shape[1]
    parity = sum(divmod(tiles.index(0), cols) + divmod(goal.blank, cols))
    for cell, tile in enumerate(goal.board.tiles):
        if tiles[cell] != tile:
            tiles[tiles.index(tile, cell)] = tiles[cell]
            parity += 1
    if parity % 2:
        raise ValueError(why_unsolvable(board, goal))


# A trainer verifies many replies to each board, so what depends on the board alone is kept.
_parsed = lru_cache(maxsize=1 << 14)(Board.parse)


@lru_cache(maxsize=1 << 14)
def _distance(board: Board, goal: Goal) -> int:
    """Of a solvable board, or -1 where it cannot be proven."""
    tiles = np.array([board.tiles], np.uint8)
    if tables.has_table(board.shape):  # `distances` takes longer over its checks than its answer
        return int(tables.look_up(goal.to_standard.tiles(tiles), goal.standard)[0])
    return int(distances(tiles, board.shape, goal=goal)[0])
