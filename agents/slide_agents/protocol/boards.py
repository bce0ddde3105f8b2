"""The boards of one evaluation, with their optimal lengths."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.protocol import standard
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.arrays import as_tiles, require_solvable, tiles_and_shape
from slide_env.goals import Goal, as_goal, sized_goal
from slide_env.notation import read_listing
from slide_env.rules import BLANK_FIRST, BLANK_LAST, Shape, Tiles, shape_name
from slide_env.solver import all_boards, distances, has_table

UNKNOWN = -1
_TOO_LONG = 1_000_000  # no board is this far from its goal
_NEAR = 40  # a distance of up to so many moves is quick to prove


@dataclass
class BoardSet:
    """N boards with one size and goal. Arrays keep a million of them small."""

    name: str
    goal: Goal
    tiles: Tiles
    optimal: NDArray[np.int64]  # a length for each board, or UNKNOWN
    ids: Sequence[str | None] | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def stored(cls, kept: dict[str, Any]) -> "BoardSet":
        """From the report that a `RunLog` keeps."""
        goal = as_goal(kept["goal"], tuple(kept["size"]))
        arrays = np.array(kept["tiles"], np.uint8), np.array(kept["optimal"], np.int64)
        return cls(kept["source"], goal, *arrays, kept["ids"], kept["board_notes"])

    def __len__(self) -> int:
        return len(self.tiles)

    def id(self, index: int) -> str:
        return (self.ids[index] if self.ids else None) or str(index + 1)

    def take(self, rows: Any) -> "BoardSet":
        """The boards that a slice, a mask or an array of indices selects. They keep their ids."""
        ids = [self.id(row) for row in np.arange(len(self))[rows].tolist()]
        return replace(self, tiles=self.tiles[rows], optimal=self.optimal[rows], ids=ids)

    def look_up(self, known: dict[bytes, int]) -> NDArray[np.int64]:
        """Each board's length or UNKNOWN, from lengths by the tiles under the standard goal."""
        if not known:
            return np.full(len(self), UNKNOWN)
        turned = self.goal.to_standard.tiles(self.tiles)
        return np.array([known.get(bytes(row), UNKNOWN) for row in turned])

    @cached_property
    def best_known(self) -> NDArray[np.int64] | None:
        """For boards of a standard set whose optimum is not proven: a length each, or UNKNOWN."""
        lengths = self.look_up(standard.best_known_lengths(self.goal.standard))
        return None if (lengths == UNKNOWN).all() else lengths

    @cached_property
    def label(self) -> str:
        """A name that only the same boards, in the same order and for the same goal, share."""
        digest = hashlib.sha256(bytes(self.goal.board.tiles) + self.tiles.tobytes()).hexdigest()
        return f"{len(self):,} boards of size {shape_name(self.goal.shape)}, set {digest[:8]}"


def against(lengths: NDArray[Any], best: NDArray[Any]) -> tuple[float | None, float | None]:
    """For some solutions: the mean of their boards' `best` lengths, and their ratio to those."""
    # The solver proves the easy boards first, so a ratio over only the known ones would be biased.
    if not len(best) or (best == UNKNOWN).any():
        return None, None
    return float(best.mean()), float(lengths.sum() / best.sum()) if best.sum() else None


def gather(boards: Any, shape: Shape | None, goal: Any, own_goal: Any) -> BoardSet:
    """The set that `evaluate`'s `boards` stands for. Without `shape`, boards bring their own size.

    The player's `own_goal` applies where neither `goal` nor the file names one.
    """
    if isinstance(boards, BoardSet):  # that of a finished report
        return boards
    chosen_goal = own_goal if goal is None else goal
    if boards is None:
        return _standard(sized_goal(chosen_goal, shape))
    if not isinstance(boards, str | os.PathLike):
        return _from_python(boards, shape, chosen_goal)
    if boards == "all":
        return _all_unsolved(sized_goal(chosen_goal, shape))
    return _from_file(boards, shape, goal, own_goal)


def _standard(goal: Goal) -> BoardSet:
    boards, lengths = standard.standard_set(goal)
    return BoardSet("the standard set", goal, as_tiles(goal.shape, boards), _as_array(lengths))


def _all_unsolved(goal: Goal) -> BoardSet:
    if not has_table(goal.shape):
        raise ValueError(
            f"there are too many {shape_name(goal.shape)} boards to play them all: 'all' is for "
            "sizes of up to 10 cells. Leave it out for the standard set, or give a file"
        )
    tiles, optimal = all_boards(goal.shape, goal=goal)
    return BoardSet("all but the goal", goal, tiles[optimal > 0], optimal[optimal > 0])


def _from_file(path: Any, shape: Shape | None, goal: Any, own_goal: Any) -> BoardSet:
    listing = read_listing(path, shape, goal)
    shape = listing.boards[0].shape
    for board, line in zip(listing.boards, listing.lines, strict=True):
        if board.shape != shape:
            raise ValueError(
                f"{path}, line {line}: this board is {shape_name(board.shape)}, but the first is "
                f"{shape_name(shape)}. Score each size by itself"
            )
    its_goal, lengths = as_goal(listing.goal or own_goal, shape), listing.lengths
    # A file that names no goal has its lengths for the default goal, and for no other.
    if listing.goal is None and not its_goal.is_default:
        lengths = [None] * len(lengths)
    tiles = as_tiles(shape, listing.written)
    found = BoardSet(str(path), its_goal, tiles, _as_array(lengths), listing.ids)
    _check_and_solve(found, lambda row: f"{path}, line {listing.lines[row]}")
    if listing.lengths_ignored or lengths != listing.lengths:
        found.notes.append(
            "The file's optimal lengths were not used, as it does not say which goal they are for. "
            f"Its boards were read as {its_goal}: name the goal with --goal (goal= in Python)."
        )
    if listing.goal == BLANK_FIRST and own_goal == BLANK_LAST:  # the same puzzles, for its goal
        found.goal, found.tiles = as_goal(BLANK_LAST, shape), as_tiles(shape, listing.boards)
    return found


def _from_python(boards: Any, shape: Shape | None, goal: Any) -> BoardSet:
    tiles, shape = tiles_and_shape([boards] if isinstance(boards, Board) else boards, shape)
    if not len(tiles):
        raise refuse("boards", "one or more boards", boards)
    found = BoardSet("given", as_goal(goal, shape), tiles, np.full(len(tiles), UNKNOWN))
    _check_and_solve(found, "boards[{}]".format)
    return found


def _check_and_solve(boards: BoardSet, name_of: Callable[[int], str]) -> None:
    """Check every board and stated length, and fill in the missing lengths."""
    goal, tiles, stated = boards.goal, boards.tiles, boards.optimal
    require_solvable(goal, tiles, name_of)
    least, missing = goal.manhattan(tiles), stated == UNKNOWN
    true = boards.look_up(standard.stored_optima(goal.standard))
    asked = missing | (stated <= _NEAR) | (2 * least <= _NEAR) | (len(goal.tiles) <= 12)
    if (asked := asked & (true == UNKNOWN)).any():
        true[asked] = distances(tiles[asked], goal.shape, goal=goal)
    # Each move changes the Manhattan distance by one.
    possible = (least <= stated) & (stated < _TOO_LONG) & (stated % 2 == least % 2)
    if (wrong := ~missing & np.where(true == UNKNOWN, ~possible, stated != true)).any():
        row = int(wrong.argmax())
        right = f"{least[row]} plus an even number" if true[row] == UNKNOWN else true[row]
        raise ValueError(
            f"{name_of(row)}: the number given cannot be this board's optimal length, which is "
            f'{right}: check it, and the goal "{goal}"'
        )
    stated[missing] = true[missing]


def _as_array(lengths: Sequence[int | None]) -> NDArray[np.int64]:
    return np.array([UNKNOWN if length is None else min(length, _TOO_LONG) for length in lengths])
