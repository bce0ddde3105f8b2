"""Where episodes start: a walk, a uniform board, or a draw from a pool of boards."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import scrambling
from slide_env._utils.checks import refuse, whole_pair
from slide_env.arrays import as_tiles as as_tiles
from slide_env.arrays import is_one_board as is_one_board
from slide_env.arrays import playable_tiles as playable_tiles
from slide_env.arrays import require_playable
from slide_env.arrays import require_solvable as require_solvable
from slide_env.board import Board
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import BLANK_FIRST, Tiles
from slide_env.scrambling import MAX_DEPTH

Depth: TypeAlias = int | tuple[int, int] | Literal["uniform"]


@dataclass(frozen=True, eq=False)
class Starts:
    """A depth is drawn from `low` to `high`, then a board of that depth.

    With a pool, depth `d` owns its rows from `offsets[d - low]` up to `offsets[d - low + 1]`.
    Without one, the board is a walk, or uniform where the depth is 0.
    """

    low: int = 0
    high: int = 0
    pool: Tiles = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Starts":
        return self  # it never changes, and a pool can be large

    @property
    def depth(self) -> Depth:
        """As `scramble_depth` would ask for these."""
        return (self.low, self.high) if self.high > self.low else self.low or "uniform"

    def draw(self, goal: Goal, stream: SplitMix64) -> tuple[list[int], int]:
        """The tiles and the depth of one start. `kernels.draw` takes the same draws."""
        depth = self.low
        if self.high > depth:
            depth += stream.below(self.high - depth + 1)
        if len(self.pool):
            first, end = self.offsets[depth - self.low :][:2].tolist()
            return self.pool[first + stream.below(end - first)].tolist(), depth
        if depth:
            return scrambling.walk(goal, depth, stream)[0], depth
        return scrambling.uniform(goal, stream), 0


def as_depth(value: object) -> Depth:
    if isinstance(value, str) and value == "uniform":
        return "uniform"
    pair = whole_pair(value)
    if pair is None or not 1 <= pair[0] <= pair[1] <= MAX_DEPTH:
        allowed = f"from 1 to {MAX_DEPTH:,}, a rising pair (low, high) of those, or 'uniform'"
        raise refuse("scramble_depth", allowed, value)
    return pair[0] if pair[0] == pair[1] else pair


def scrambled_starts(goal: Goal, depth: Depth, exact: bool) -> Starts:
    if isinstance(depth, str):
        return Starts()
    low, high = (depth, depth) if isinstance(depth, int) else depth
    if not exact:
        return Starts(low, high)
    from slide_env.solver.exact import exact_pools

    return Starts(low, high, *exact_pools(goal.shape, low, high, goal))


def given_starts(goal: Goal, boards: Any) -> Starts:
    """The `start_boards` argument: boards, or a file of them."""
    if isinstance(boards, str | os.PathLike):
        pool = _read_pool(goal, boards)
    else:
        may_be_one = isinstance(boards, Board | list | tuple | np.ndarray)
        alone = may_be_one and is_one_board(goal.shape, boards)
        pool = playable_tiles(goal, [boards] if alone else boards, "start_boards")
    return Starts(pool=pool, offsets=np.array([0, len(pool)], np.int64))


def _read_pool(goal: Goal, path: str | os.PathLike[str]) -> Tiles:
    from slide_env.notation import read_listing

    try:
        listing = read_listing(path, goal.shape)
    except OSError as error:
        raise ValueError(f"start_boards cannot be read: {error}") from error
    named = goal if listing.goal is None else as_goal(listing.goal, goal.shape)
    if named != goal and not (goal.is_default and str(named) == BLANK_FIRST):
        raise ValueError(
            f'start_boards: {path} is for the goal "{named}", and the env\'s goal is "{goal}": '
            f'give goal="{named}", or other boards'
        )
    pool = as_tiles(goal.shape, listing.written, "start_boards")

    def place(row: int) -> str:
        return f"start_boards: {path}, line {listing.lines[row]}"

    require_playable(named, pool, place)
    return pool if named == goal else named.to_standard.tiles(pool)
