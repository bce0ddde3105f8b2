"""Where episodes start: a walk, a uniform board, a board of an exact depth, or a user's board."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_env import arrays, scrambling
from slide_env._utils.checks import refuse, whole_pair
from slide_env.goals import Goal, as_goal
from slide_env.rng import SplitMix64
from slide_env.rules import BLANK_FIRST, Tiles, shape_name
from slide_env.scrambling import MAX_DEPTH

Depth: TypeAlias = int | tuple[int, int] | Literal["uniform"]


@dataclass(frozen=True, eq=False)
class Starts:
    """A depth is drawn from `low` to `high`, then a board of that depth.

    Without `offsets`, the board is a walk, or uniform where the depth is 0. With them, depth `d`
    owns the rows of `pool` from `offsets[d - low]` up to `offsets[d - low + 1]`. A depth beyond
    the offsets has too many boards to list, so the solver makes a fresh board for each start.
    """

    low: int = 0
    high: int = 0
    pool: Tiles = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def depth(self) -> Depth:
        """As `scramble_depth` would ask for these."""
        return as_depth((self.low, self.high) if self.high else "uniform")

    @property
    def first_fresh(self) -> int:
        """The least depth whose boards come from `fresh_boards`. It may be above `high`."""
        return self.low + len(self.offsets) - 1 if len(self.offsets) else self.high + 1

    def draw(self, goal: Goal, stream: SplitMix64) -> tuple[list[int], int]:
        """The tiles and the depth of one start. `Batch.restart` takes the same draws."""
        depth = self.low
        if self.high > depth:
            depth += stream.below(self.high - depth + 1)
        if depth >= self.first_fresh:
            return fresh_boards(goal, [depth], [stream.next()])[0].tolist(), depth
        if len(self.pool):
            first, end = self.offsets[depth - self.low :][:2].tolist()
            return self.pool[first + stream.below(end - first)].tolist(), depth
        if depth:
            return scrambling.walk(goal, depth, stream)[0], depth
        return scrambling.uniform(goal, stream), 0


def fresh_boards(goal: Goal, depths: Any, seeds: Any) -> Tiles:
    """A board at each exact depth, which depends only on its seed."""
    from slide_env.solver import exact  # most envs do without the solver

    return exact.fresh_boards(goal, depths, seeds)


def as_depth(value: object) -> Depth:
    if isinstance(value, str) and value == "uniform":
        return "uniform"
    pair = whole_pair(value)
    if pair is None or not 1 <= pair[0] <= pair[1] <= MAX_DEPTH:
        allowed = f"from 1 to {MAX_DEPTH:,}, a rising pair (low, high) of those, or 'uniform'"
        raise refuse("scramble_depth", allowed, value)
    return pair[0] if pair[0] == pair[1] else pair


def scrambled_starts(
    goal: Goal, depth: Depth, exact: bool, max_distance: int | None = None
) -> Starts:
    low, high = whole_pair(depth) or (0, 0)
    high = min(high, max_distance or high)
    if low > high:
        raise refuse("scramble_depth", f"within max_distance, which is {max_distance}", depth)
    if not (exact if high else max_distance):
        return Starts(low, high)
    from slide_env.solver.exact import deepest, exact_pools

    if max_distance and not high:
        return _one_pool(exact_pools(goal, 1, max_distance)[0])
    if high > deepest(goal):
        name = f"with exact_depth=True, scramble_depth on {shape_name(goal.shape)}"
        raise refuse(name, f"from 1 to {deepest(goal)}", depth)
    return Starts(low, high, *exact_pools(goal, low, high))


def _one_pool(pool: Tiles) -> Starts:
    return Starts(pool=pool, offsets=np.array([0, len(pool)], np.int64))


def given_starts(goal: Goal, boards: Any) -> Starts:
    """The `start_boards` argument: a board, many boards, or a file of them."""
    if isinstance(boards, str | os.PathLike):
        return _one_pool(_read_pool(goal, boards))
    many = [boards] if arrays.is_one_board(goal.shape, boards) else boards
    return _one_pool(arrays.playable_tiles(goal, many, "start_boards"))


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
    name = f"start_boards: {path}"
    pool = arrays.playable_tiles(
        named, listing.written, name, lambda row: f"{name}, line {listing.lines[row]}"
    )
    return pool if named == goal else named.to_standard.tiles(pool)
