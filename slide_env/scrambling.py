"""Random moves, walks from the goal, and evenly drawn boards, one at a time."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.checks import whole_number
from slide_env.board import Board, as_board
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64, as_stream
from slide_env.rules import NO_MOVE, Action, Shape, Size, as_action, as_shape

MAX_DEPTH = 100_000
FACES = 12
"""A walk rolls a die of 12 faces at each move, which 1, 2, 3 or 4 choices all share evenly."""
_WORTH_AN_ARRAY = 16


def random_move(
    board: Board, last_move: int | None = None, rng: int | np.random.Generator | None = None
) -> Action:
    """Draw a valid move that does not undo `last_move`. `rng` is a seed or a `Generator`."""
    board = as_board(board)
    last = NO_MOVE if last_move is None else as_action(last_move, "last_move")
    face = as_stream(rng).below(FACES)
    return Action(rolls(board.shape)[board.tiles.index(0)][last][face][0])


def scramble(
    size: Size, depth: int, rng: int | np.random.Generator | None = None, *, goal: Any = None
) -> tuple[Board, list[Action]]:
    """Walk `depth` moves from the goal, and one more if that ends on the goal.

    Returns the board and the moves that made it. A seed gives the env's first board under it.
    `goal` is `"blank-last"` (the default), `"blank-first"`, `"spiral"` or any board.
    """
    shape, depth = as_shape(size), whole_number("depth", depth, 1, MAX_DEPTH)
    tiles, moves = walk(as_goal(goal, shape), depth, as_stream(rng))
    return Board._unchecked(tiles, shape), [Action(move) for move in moves]


def walk(goal: Goal, depth: int, stream: SplitMix64) -> tuple[list[int], list[int]]:
    """The tiles and the moves of one walk."""
    table, solved = rolls(goal.shape), list(goal.board.tiles)
    tiles, blank, move = solved.copy(), goal.blank, NO_MOVE
    moves: list[int] = []
    while tiles == solved:
        for face in _draws(stream, bytes([FACES]) * (1 if moves else depth)):
            move, source = table[blank][move][face]
            tiles[blank], blank = tiles[source], source
            moves.append(move)
        tiles[blank] = 0
    return tiles, moves


def uniform(goal: Goal, stream: SplitMix64) -> list[int]:
    """The tiles of a board drawn evenly from the solvable, unsolved ones."""
    solved, cols = list(goal.board.tiles), goal.shape[1]
    cells = range(len(solved) - 1, 0, -1)
    while True:
        tiles, parity = solved.copy(), sum(divmod(goal.blank, cols))
        for cell, other in zip(cells, _draws(stream, bytes(range(len(tiles), 1, -1))), strict=True):
            tiles[cell], tiles[other] = tiles[other], tiles[cell]
            parity += other != cell
        # Counting the shuffle's swaps gives the parity that `Goal.solvable` would work out.
        if (parity + sum(divmod(tiles.index(0), cols))) % 2:
            one, two = tiles.index(1), tiles.index(2)
            tiles[one], tiles[two] = 2, 1
        if tiles != solved:
            return tiles


def _draws(stream: SplitMix64, counts: bytes) -> list[int]:
    """A number below each of the counts."""
    if len(counts) < _WORTH_AN_ARRAY:
        return list(map(stream.below, counts))
    return list(stream.many_below(np.frombuffer(counts, np.uint8), len(counts)).tolist())


@cache
def rolled_moves(shape: Shape) -> NDArray[np.uint8]:
    """`[blank, last move or NO_MOVE, face]`: the move that a walk takes on that roll."""
    masks = rules.move_masks(shape, True)
    moves = np.argsort(~masks, axis=2, kind="stable").astype(np.uint8)  # the allowed ones first
    return np.take_along_axis(moves, np.arange(FACES) * masks.sum(axis=2)[..., None] // FACES, 2)


@cache
def rolls(shape: Shape) -> Any:
    """`rolled_moves` as nested lists of `[move, the blank's next cell]`, for plain Python."""
    moves = rolled_moves(shape)
    sources = np.take_along_axis(rules.source_cells(shape)[:, None], moves, axis=2)
    return np.stack([moves, sources], axis=3).tolist()
