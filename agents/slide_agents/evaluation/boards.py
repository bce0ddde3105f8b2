"""The boards of one evaluation, with their optimal lengths."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.standard import COUNT, SEED, best_known_file, standard_set
from slide_env import Board
from slide_env._utils.checks import is_many, refuse, whole_pair
from slide_env.board import as_board, as_boards
from slide_env.datasets.sampling import sample_tiles
from slide_env.goals import Goal, as_goal, why_unsolvable
from slide_env.notation import MAX_BOARDS, read_listing
from slide_env.rules import BLANK_FIRST, BLANK_LAST, Shape, Tiles, shape_name
from slide_env.solver import all_boards, distances, has_table

UNKNOWN = -1
_TOO_LONG = 1_000_000  # no board is this far from its goal


@dataclass
class BoardSet:
    """N boards, which may differ in size. Arrays keep a million of them small."""

    name: str
    tiles: Tiles  # (N, the most cells), padded with zeros
    shapes: NDArray[np.int64]  # (N, 2)
    optimal: NDArray[np.int64]  # (N,), or UNKNOWN
    goal: str  # a name, which serves any size, or a board
    ids: Sequence[str | None] | None = None
    best_known: NDArray[np.int64] | None = None  # (N,) lengths that are not proven optimal
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, boards: list[Board], lengths: Sequence[Any], goal: Any) -> "BoardSet":
        cells = max(len(board.tiles) for board in boards)
        padded = b"".join(bytes(board.tiles).ljust(cells, b"\0") for board in boards)
        tiles, shapes = np.frombuffer(padded, np.uint8), [board.shape for board in boards]
        optimal = [UNKNOWN if length is None else min(length, _TOO_LONG) for length in lengths]
        [goal] = {str(as_goal(goal, shape)) for shape in set(shapes)}
        return cls(name, tiles.reshape(-1, cells), np.array(shapes), np.array(optimal), goal)

    def __len__(self) -> int:
        return len(self.tiles)

    def board(self, index: int) -> Board:
        rows, cols = self.shapes[index].tolist()
        return Board._unchecked(self.tiles[index, : rows * cols].tolist(), (rows, cols))

    def id(self, index: int) -> str:
        return (self.ids[index] if self.ids else None) or str(index + 1)

    def take(self, rows: Any) -> "BoardSet":
        """The boards that a slice, a mask or an array of indices selects. They keep their ids."""
        rows = np.arange(len(self))[rows]
        kept = {key: getattr(self, key)[rows] for key in ("tiles", "shapes", "optimal")}
        best_known = None if self.best_known is None else self.best_known[rows]
        ids = [self.id(row) for row in rows.tolist()]
        return replace(self, ids=ids, best_known=best_known, notes=[*self.notes], **kept)

    def same_as(self, other: "BoardSet") -> bool:
        pairs = (self.tiles, other.tiles), (self.shapes, other.shapes)
        return self.goal == other.goal and all(np.array_equal(*pair) for pair in pairs)

    def sizes(self) -> list[Shape]:
        return [divmod(code, 100) for code in np.unique(self.shapes @ [100, 1]).tolist()]

    def by_size(self) -> Iterator[tuple[Goal, NDArray[np.intp], Tiles]]:
        """For each size: its goal, the places of its boards in the set, and their tiles."""
        for shape in self.sizes():
            places = np.flatnonzero((self.shapes == shape).all(axis=1))
            yield as_goal(self.goal, shape), places, self.tiles[places, : shape[0] * shape[1]]


def gather(boards: Any, shape: Shape | None, goal: Any, own_goal: Any, distance: Any) -> BoardSet:
    """The set that `evaluate`'s `boards` stands for. Without `shape`, boards bring their own size.

    The player's `own_goal` applies where neither `goal` nor the file names one.
    """
    if isinstance(boards, BoardSet):  # training plays one set many times
        return boards
    span = whole_pair(distance)
    if distance is not None and (span is None or not 1 <= span[0] <= span[1]):
        raise refuse("distance", "at least 1, or a rising pair (low, high) of those", distance)
    if span and boards is not None:
        return _at_distance(gather(boards, shape, goal, own_goal, None), *span)
    if isinstance(boards, str | os.PathLike) and boards != "all":
        return _from_file(boards, shape, goal, own_goal)
    goal = own_goal if goal is None else goal
    if not isinstance(boards, str | None):
        return _from_python(boards, shape, goal)
    goal = sized_goal(goal, shape)
    if span:
        name = _distance_name(*span)
        tiles, optimal = sample_tiles(goal, COUNT, span, set(), SEED, at_most=True)
    elif boards == "all":
        name, (tiles, optimal) = "all but the goal", _all_unsolved(goal)
    else:
        return _standard(goal)
    shapes = np.broadcast_to(goal.shape, (len(tiles), 2))
    return BoardSet(name, tiles, shapes, np.asarray(optimal), str(goal))


def sized_goal(goal: Any, shape: Shape | None) -> Goal:
    """Without a shape, a goal that is a board has that board's size. A name is for 3x3."""
    try:
        shape = shape or as_board(goal).shape
    except ValueError:  # `as_goal` refuses what is neither a board nor a name
        shape = 3, 3
    return as_goal(goal, shape)


def _standard(goal: Goal) -> BoardSet:
    found = BoardSet.of("the standard set", *standard_set(goal), goal)
    if goal.standard.is_default and best_known_file(goal.shape).exists():
        solutions = best_known_file(goal.shape).read_text("ascii").split()
        found.best_known = np.array(list(map(len, solutions)))
        found.notes.append(
            '"Best known" is the shortest solution that our searches have found. It is not proven '
            "optimal, so the true ratio may be higher."
        )
    return found


def _all_unsolved(goal: Goal) -> tuple[Tiles, NDArray[np.int64]]:
    if not has_table(goal.shape):
        raise ValueError(
            f"there are too many {shape_name(goal.shape)} boards to play them all: 'all' is for "
            "sizes of up to 10 cells. Leave it out for the standard set, or give a file"
        )
    tiles, optimal = all_boards(goal.shape, goal=goal)
    return tiles[optimal > 0], optimal[optimal > 0]


def _at_distance(found: BoardSet, low: int, high: int) -> BoardSet:
    rows, name = np.flatnonzero((low <= found.optimal) & (found.optimal <= high)), found.name
    if not len(rows):
        raise ValueError(f"distance: none of the boards is known to be {_distance_name(low, high)}")
    if unknown := (found.optimal == UNKNOWN).sum():
        found.notes.append(f"{unknown:,} boards of unknown distance were left out.")
    kept = {key: getattr(found, key)[rows] for key in ("tiles", "shapes", "optimal")}
    ids = [found.id(row) for row in rows.tolist()]
    return replace(found, name=f"{name}, {_distance_name(low, high)}", ids=ids, **kept)


def _distance_name(low: int, high: int) -> str:
    return f"at true distance {low}-{high}" if high > low else f"at true distance {low}"


def _from_file(path: Any, shape: Shape | None, goal: Any, own_goal: Any) -> BoardSet:
    listing = read_listing(path, shape, goal)
    found = BoardSet.of(str(path), listing.written, listing.lengths, listing.goal or own_goal)
    found.ids = listing.ids
    # A file that names no goal has its lengths for the default goal, and for no other.
    if listing.goal is None and found.goal != BLANK_LAST:
        found.optimal[:] = UNKNOWN
    if listing.lengths_ignored or (any(listing.lengths) and (found.optimal == UNKNOWN).all()):
        found.notes.append(
            "The file's optimal lengths were not used, as it does not say which goal they are for. "
            f"Its boards were read as {found.goal}: name the goal with --goal (goal= in Python)."
        )
    _check_and_solve(found, lambda index: f"{path}, line {listing.lines[index]}")
    if listing.goal == BLANK_FIRST and own_goal != BLANK_FIRST:  # turn them, as `read_boards` does
        found.tiles, found.goal = BoardSet.of("", listing.boards, [], None).tiles, BLANK_LAST
        if own_goal is None:
            found.notes.append(
                "The blank-first boards were turned into the same puzzles for blank-last. To play "
                "them as written, give env_kwargs={'goal': 'blank-first'}."
            )
    return found


def _from_python(boards: Any, shape: Shape | None, goal: Any) -> BoardSet:
    many = [boards] if isinstance(boards, Board) else boards
    given = list(islice(many, MAX_BOARDS + 1)) if is_many(many) else []
    if not 0 < len(given) <= MAX_BOARDS:
        allowed = f"None, 'all', a file, or a list of at least one board and at most {MAX_BOARDS:,}"
        raise refuse("boards", allowed, boards)
    found = BoardSet.of("given", as_boards(given, shape), [None] * len(given), goal)
    _check_and_solve(found, lambda index: f"boards[{index}]")
    return found


def _check_and_solve(found: BoardSet, name_of: Callable[[int], str]) -> None:
    """Check every board and stated length. Then ask the solver for the missing lengths."""
    for goal, places, tiles in found.by_size():
        if len(unsolvable := places[~goal.solvable(tiles)]):
            first = unsolvable[0]
            raise ValueError(f"{name_of(first)}: {why_unsolvable(found.board(first), goal)}")
        # Each move changes the Manhattan distance by one.
        stated, least = found.optimal[places], goal.manhattan(tiles)
        wrong = (stated < least) | ((stated - least) % 2 == 1) | (stated == _TOO_LONG)
        if len(rows := np.flatnonzero(wrong & (stated != UNKNOWN))):
            first, low = places[rows[0]], least[rows[0]]
            raise ValueError(
                f"{name_of(first)}: the number given cannot be this board's optimal length, which "
                f'is one of {low}, {low + 2}, {low + 4}, ...: check it, and the goal "{goal}"'
            )
    for goal, places, tiles in found.by_size():
        missing = found.optimal[places] == UNKNOWN
        found.optimal[places[missing]] = distances(tiles[missing], goal.shape, goal=goal)
