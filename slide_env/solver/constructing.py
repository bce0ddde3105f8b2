"""A valid solution for any board: solve it as people do, and then shorten the solution.

 1  2  3  4  5       A row or column is placed, and never touched again.
 6  .  .  .  .       The last two tiles of a line can only go in together.
11  .  #  #  #       The block that is left at the end is solved optimally.
16  .  #  #  #
21  .  #  #  #
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from slide_env import rules
from slide_env._utils.jit import kernel
from slide_env._utils.threads import Clock, Flag
from slide_env.board import Board
from slide_env.goals import Goal, as_goal
from slide_env.rules import Action, Shape, Tiles
from slide_env.solver import short_search
from slide_env.solver.proving import prove
from slide_env.solver.search import Search, run_each

# As many tiles are placed at once as keep a search within this many states.
_STATES = 400_000
_WINDOW = 5
_MOVES_A_STEP = 2  # roughly what it will cost later if a tile is left one step further from home
_STRETCHES = (12, 20, 28, 36)  # the lengths of the stretches that are solved again
_SHIFTS = 3  # passes at each length, so that what one cuts in two, another sees whole
_NODES_A_PASS = 400_000
_TAIL = 32  # the last moves of a guided solution, which hold the blank's way back from the corner

Cells = NDArray[np.intp]
Found = tuple[list[int], int]  # moves, and the nodes that it took to find them
Guide = Callable[[Tiles, Shape], Found]


def place(tiles: Tiles, goal: Goal, stop: Flag, guide: Guide | None = None) -> Found:
    """Solve a solvable board, unless `stop` is set.

    `guide` gets the block that is left as a puzzle of its own, and makes any moves that it likes.
    If they do not solve it, a line is placed, and the guide is asked again.
    """
    # Solve for the goal with its blank taken to the last cell, and then bring the blank back.
    shape, (row, col) = goal.shape, divmod(goal.blank, goal.shape[1])
    away = [Action.UP] * (shape[0] - 1 - row) + [Action.LEFT] * (shape[1] - 1 - col)
    start = tiles.copy()
    tiles = as_goal(reduce(Board.move, away, goal.board), shape).to_standard.tiles(tiles)
    moves: list[int] = []
    nodes, block, is_new = 0, np.arange(tiles.size).reshape(shape), True
    while block.size > 9:
        if guide and is_new:
            guided, searched = guide(_as_puzzle(tiles, block), (len(block), len(block[0])))
            _play(tiles, shape, guided)
            moves, nodes = moves + guided, nodes + searched
        if stop[0]:
            return moves, nodes
        is_row = block.shape[0] >= block.shape[1]
        grid = block if is_row else block.T
        if is_new := (tiles[grid[0]] != grid[0] + 1).any():
            tries = [_Line(tiles, shape, way) for way in (grid, grid[:, ::-1])]  # from either end
            best = min(tries, key=_Line.cost)
            tiles, moves = best.tiles, moves + best.moves
            nodes += sum(line.nodes for line in tries)
        block = block[1:] if is_row else block[:, 1:]

    small = Search.of(_as_puzzle(tiles, block)[None])
    ending = prove(small, as_goal(None, (len(block), len(block[0])))).solution(0)
    moves += ending + [int(move.opposite) for move in reversed(away)]
    if guide and away:  # the way back often undoes the guide's last moves
        _play(start, shape, moves[:-_TAIL])
        moves[-_TAIL:] = shorten(start, shape, moves[-_TAIL:], stop)[0]
    return moves, nodes + len(ending)


def _as_puzzle(tiles: Tiles, block: Cells) -> Tiles:
    """The block's tiles, renamed in rising order."""
    return tiles[block.ravel()].argsort().argsort().astype(np.uint8)


def _play(tiles: Tiles, shape: Shape, moves: list[int]) -> None:
    sources, blank, cells = rules.source_lists(shape), int(tiles.argmin()), tiles.data
    for move in moves:
        source = sources[blank][move]
        cells[blank], cells[source], blank = cells[source], 0, source


class _Line:
    """One try at placing a line. Tile `cell + 1` belongs in `cell`."""

    def __init__(self, tiles: Tiles, shape: Shape, grid: Cells) -> None:
        """Fill `grid[0]` from its start, within `grid`, which has three rows or more."""
        self.tiles, self.shape, self.nodes = tiles.copy(), shape, 0
        self.moves: list[int] = []
        line, free = grid[0], grid.ravel()
        at_once = max(1, int(math.log(_STATES, len(free))) - 1)
        last = max(2, at_once)
        while len(line) > last:
            count = (len(line) - last - 1) % at_once + 1
            self._bring(line[:count], line[:count, None], free, free)
            line, free = line[count:], free[count:]
        if at_once == 1:
            # Too many cells to steer two tiles through, so gather them near the corner first.
            window = np.intersect1d(grid[:_WINDOW, -_WINDOW:], free)
            self._bring(line[:1], line[1:, None], free, free)
            self._bring(line[1:], window[None], window, free[free != line[1]])
            free = window
        self._bring(line, line[:, None], free, free)

    def cost(self) -> int:
        manhattan = as_goal(None, self.shape).manhattan(self.tiles)
        return len(self.moves) + _MOVES_A_STEP * int(manhattan)

    def _bring(self, homes: Cells, targets: Cells, blank_targets: Cells, free: Cells) -> None:
        """Take the tiles of `homes` to cells in their rows of `targets`, within `free`."""
        sources = rules.source_cells(self.shape)
        numbers = np.full(self.tiles.size + 1, -1)  # the extra one answers for an invalid move
        numbers[free] = np.arange(len(free))
        cells = self.tiles.argsort()[[0, *(homes + 1)]]
        wanted = np.array([np.isin(free, some) for some in (blank_targets, *targets)])
        moves, nodes = _steer(numbers[sources[free]], numbers[cells], wanted)
        _play(self.tiles, self.shape, moves)
        self.moves, self.nodes = self.moves + moves, self.nodes + nodes


@kernel
def _steer(
    sources: NDArray[np.int64], starts: NDArray[np.int64], wanted: NDArray[np.bool_]
) -> tuple[list[int], int]:
    """The fewest moves that put each piece on a cell in `wanted[piece]`, and the nodes reached.

    Piece 0 is the blank, and other tiles are ignored. A state has one digit for each piece's cell.
    """
    pieces, cells = wanted.shape
    weights = cells ** np.arange(pieces)
    seen = np.zeros(cells**pieces, np.bool_)
    queue = np.empty((len(seen), pieces + 2), np.int32)  # each piece's cell, the parent, the move
    for piece in range(pieces):
        queue[0, piece] = starts[piece]
    tail = 1
    for head in range(len(seen)):
        state, arrived = 0, True
        for piece in range(pieces):
            state += weights[piece] * queue[head, piece]
            arrived &= wanted[piece, queue[head, piece]]
        if arrived:
            break
        seen[state], blank = True, queue[head, 0]
        for move in range(4):
            source = sources[blank, move]
            after = state + source - blank
            for piece in range(1, pieces):
                if queue[head, piece] == source:
                    after += weights[piece] * (blank - source)
            if source >= 0 and not seen[after]:
                seen[after] = True
                queue[tail, 0], queue[tail, pieces], queue[tail, pieces + 1] = source, head, move
                for piece in range(1, pieces):
                    cell = queue[head, piece]
                    queue[tail, piece] = blank if cell == source else cell
                tail += 1
        assert head + 1 < tail, "the tiles cannot be steered there"

    moves = []
    while head:
        moves.append(queue[head, pieces + 1])
        head = queue[head, pieces]
    return moves[::-1], tail


def shorten(tiles: Tiles, shape: Shape, moves: list[int], stop: Flag) -> Found:
    """Moves that lead from `tiles` to the same board and are no longer, and the nodes searched."""
    kernel, nodes = partial(short_search.run, short_search.tables(shape, np.arange(tiles.size))), 0
    for width in _STRETCHES:
        for shift in range(0 if stop[0] else _SHIFTS):
            cuts = [0, *range(width - shift * width // _SHIFTS, len(moves), width), len(moves)]
            stretches = [moves[start:end] for start, end in pairwise(cuts)]
            search = Search.of(_as_puzzles(int(tiles.argmin()), shape, stretches), width - 2)
            run_each(kernel, search, _NODES_A_PASS // len(stretches), Clock())
            moves, nodes = [], nodes + int(search.nodes.sum())
            for row, stretch in enumerate(stretches):
                moves += search.solution(row) if search.solved[row] else stretch
    return moves, nodes


def _as_puzzles(blank: int, shape: Shape, stretches: list[list[int]]) -> Tiles:
    """The board before each stretch, where tile `cell + 1` is the one that it takes to `cell`."""
    names = np.arange(1, shape[0] * shape[1] + 1, dtype=np.uint8)
    boards = np.zeros((len(stretches), len(names) + 1), np.uint8)
    for board, stretch in zip(boards, stretches, strict=True):
        origins = names.copy()  # each tile is named for the cell that it starts in
        origins[blank] = 0
        _play(origins, shape, stretch)
        board[origins], blank = names, int(origins.argmin())
    return boards[:, 1:]
