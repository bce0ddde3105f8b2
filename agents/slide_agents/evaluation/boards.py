"""The boards of one evaluation, with their optimal lengths."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.standard import COUNT, SEED, best_known, standard_set
from slide_env import Board
from slide_env._utils.checks import is_many, refuse, whole_pair
from slide_env.board import as_board, as_boards
from slide_env.datasets.sampling import sample_tiles
from slide_env.goals import as_goal, why_unsolvable
from slide_env.notation import MAX_BOARDS, read_listing
from slide_env.rules import BLANK_FIRST, BLANK_LAST, Shape, Tiles, shape_name
from slide_env.solver import all_boards, distances, has_table
from slide_env.solver.exact import exact_pools

UNKNOWN = -1
_ABSURD = 1_000_000  # no board is this far from its goal
_Indices = NDArray[np.intp]


@dataclass
class BoardSet:
    """N boards, which may differ in size. The arrays keep a million of them small."""

    name: str
    tiles: Tiles  # (N, the most cells), padded with zeros
    shapes: NDArray[np.int64]  # (N, 2)
    optimal: NDArray[np.int64]  # (N,), or UNKNOWN
    ids: Sequence[str | None] | None = None
    notes: list[str] = field(default_factory=list)
    best_known: NDArray[np.int64] | None = None  # (N,) lengths that are not proven optimal
    goal: str = BLANK_LAST  # a name, which serves any size, or a board
    spread: str = ""  # how they were drawn, where the user did not give them

    @classmethod
    def of(cls, name: str, boards: list[Board], lengths: Sequence[int | None]) -> "BoardSet":
        cells = max(len(board.tiles) for board in boards)
        padded = b"".join(bytes(board.tiles).ljust(cells, b"\0") for board in boards)
        tiles = np.frombuffer(padded, np.uint8).reshape(-1, cells)
        optimal = [UNKNOWN if length is None else min(length, _ABSURD) for length in lengths]
        return cls(name, tiles, np.array([board.shape for board in boards]), np.array(optimal))

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def description(self) -> str:
        return self.spread or "those given"

    def board(self, index: int) -> Board:
        rows, cols = self.shapes[index].tolist()
        return Board._unchecked(self.tiles[index, : rows * cols].tolist(), (rows, cols))

    def id(self, index: int) -> str:
        return (self.ids[index] if self.ids else None) or str(index + 1)

    def same_as(self, other: "BoardSet") -> bool:
        pairs = (self.tiles, other.tiles), (self.shapes, other.shapes)
        return self.goal == other.goal and all(np.array_equal(*pair) for pair in pairs)

    def under(self, goal: Any) -> "BoardSet":
        [self.goal] = {str(as_goal(goal, shape)) for shape in self.sizes()}
        return self

    def sizes(self) -> list[Shape]:
        codes = np.unique(self.shapes @ [100, 1]).tolist()
        return [divmod(code, 100) for code in codes]

    def by_size(self) -> Iterator[tuple[Shape, _Indices, Tiles]]:
        for shape in self.sizes():
            indices = np.flatnonzero((self.shapes == shape).all(axis=1))
            yield shape, indices, self.tiles[indices, : math.prod(shape)]


def gather(boards: Any, shape: Shape | None, goal: Any, own_goal: Any, distance: Any) -> BoardSet:
    """What `evaluate`'s `boards` stands for. Without `shape`, boards bring their own sizes.

    The players' `own_goal` holds where neither `goal` nor the file names one.
    """
    if isinstance(boards, BoardSet):  # training plays one set many times
        return boards
    if distance is not None:
        span = whole_pair(distance)
        if span is None or not 1 <= span[0] <= span[1]:
            raise refuse("distance", "at least 1, or a rising pair (low, high) of those", distance)
        if boards is not None:
            return _within(gather(boards, shape, goal, own_goal, None), *span)
        goal = own_goal if goal is None else goal
        return _drawn_at(shape or _size_of(goal), goal, *span).under(goal)
    everything = isinstance(boards, str) and boards == "all"
    if isinstance(boards, str | os.PathLike) and not everything:
        return _from_file(boards, shape, goal, own_goal)
    goal = own_goal if goal is None else goal
    if not everything and boards is not None:
        return _from_python(boards, shape, goal)
    return (_all if everything else _standard)(shape or _size_of(goal), goal).under(goal)


def _size_of(goal: Any) -> Shape:
    with contextlib.suppress(ValueError):  # a name has none, and `as_goal` refuses what is neither
        return as_board(goal).shape
    return 3, 3


def _standard(shape: Shape, goal: Any) -> BoardSet:
    found = BoardSet.of("the standard set", *standard_set(shape, goal))
    found.spread = "the standard set, drawn uniformly from all boards"
    if as_goal(goal, shape).standard.is_default and (solutions := best_known(shape)):
        found.best_known = np.array([len(moves) for moves in solutions])
    return found


def _all(shape: Shape, goal: Any) -> BoardSet:
    if not has_table(shape):
        raise ValueError(
            f"there are too many {shape_name(shape)} boards to play them all: 'all' is for sizes "
            "of up to 10 cells. Leave it out for the standard set, or give a file"
        )
    tiles, optimal = all_boards(shape, goal=goal)
    tiles, optimal = tiles[optimal > 0], optimal[optimal > 0]
    shapes = np.broadcast_to(shape, (len(tiles), 2))
    return BoardSet("all but the goal", tiles, shapes, optimal, spread="all the boards of the size")


def _drawn_at(shape: Shape, goal: Any, low: int, high: int) -> BoardSet:
    """As fixed as the standard set, so that players meet the same boards."""
    aim = as_goal(goal, shape)
    sample_tiles(aim, 1, (low, high), set(), SEED)  # it refuses a distance that it has no boards at
    count = min(COUNT, len(exact_pools(shape, low, high, aim)[0]))
    tiles, optimal = sample_tiles(aim, count, (low, high), set(), SEED)
    name, shapes = _at(low, high), np.broadcast_to(shape, (count, 2))
    return BoardSet(name, tiles, shapes, np.asarray(optimal), spread=f"a set {name}")


def _within(found: BoardSet, low: int, high: int) -> BoardSet:
    rows = np.flatnonzero((low <= found.optimal) & (found.optimal <= high))
    if not len(rows):
        raise ValueError(f"distance: none of the boards is known to be {_at(low, high)}")
    unknown = int((found.optimal == UNKNOWN).sum())
    left_out = [f"{unknown:,} boards of unknown distance were left out."] * bool(unknown)
    kept = {name: getattr(found, name)[rows] for name in ("tiles", "shapes", "optimal")}
    return replace(
        found,
        name=f"{found.name}, {_at(low, high)}",
        ids=[found.id(row) for row in rows.tolist()],
        notes=found.notes + left_out,
        spread=f"{found.description}, {_at(low, high)}",
        **kept,
    )


def _at(low: int, high: int) -> str:
    return f"at true distance {low}" + f"-{high}" * (high > low)


def _from_file(
    path: str | os.PathLike[str], shape: Shape | None, goal: Any, own_goal: Any
) -> BoardSet:
    listing = read_listing(path, shape, goal)
    found = BoardSet.of(str(path), listing.written, listing.lengths)
    found.ids = listing.ids
    found.under(listing.goal or own_goal)
    # A length that names no goal is taken to be for the default one.
    is_foreign = listing.goal is None and found.goal != BLANK_LAST
    if listing.lengths_ignored or (is_foreign and any(listing.lengths)):
        found.optimal[:] = UNKNOWN if is_foreign else found.optimal
        found.notes.append(
            "The file's optimal lengths were not used, as it does not say which goal they are for. "
            f"Its boards were read as {found.goal}: name the goal with --goal (goal= in Python)."
        )
    _complete(found, lambda index: f"{path}, line {listing.lines[index]}")
    if listing.goal == BLANK_FIRST and own_goal != BLANK_FIRST:  # turned, as by `read_boards`
        found.tiles = BoardSet.of("", listing.boards, listing.lengths).tiles
        found.goal = BLANK_LAST
        if own_goal is None:
            found.notes.append(
                "The blank-first boards were turned into the same puzzles for blank-last. To play "
                "them as written, give env_kwargs={'goal': 'blank-first'}."
            )
    return found


def _from_python(boards: Any, shape: Shape | None, goal: Any) -> BoardSet:
    allowed = "None, 'all', a file or a list of at least one board"
    if isinstance(boards, Board):
        boards = [boards]
    if not is_many(boards):
        raise refuse("boards", allowed, boards)
    given = list(islice(boards, MAX_BOARDS + 1))
    if not 0 < len(given) <= MAX_BOARDS:
        raise refuse("boards", f"{allowed} and at most {MAX_BOARDS:,}", boards)
    found = BoardSet.of("given", as_boards(given, shape), [None] * len(given)).under(goal)
    _complete(found, lambda index: f"boards[{index}]")
    return found


def _complete(found: BoardSet, place: Callable[[int], str]) -> None:
    """Check every board and stated length, and only then ask the solver for the other lengths."""
    for shape, indices, tiles in found.by_size():
        goal = as_goal(found.goal, shape)
        for index in indices[~goal.solvable(tiles)][:1]:
            raise ValueError(f"{place(index)}: {why_unsolvable(found.board(index), goal)}")
        # Each move changes the Manhattan distance by one.
        stated, least = found.optimal[indices], goal.manhattan(tiles)
        impossible = (stated < least) | ((stated - least) % 2 == 1) | (stated == _ABSURD)
        for row in np.flatnonzero(impossible & (stated != UNKNOWN))[:1]:
            raise ValueError(
                f"{place(indices[row])}: the number given cannot be this board's optimal length, "
                f"which is one of {least[row]}, {least[row] + 2}, {least[row] + 4}, ...: "
                f'check the number, and whether the goal is "{goal}"'
            )
    for shape, indices, tiles in found.by_size():
        missing = found.optimal[indices] == UNKNOWN
        found.optimal[indices[missing]] = distances(tiles[missing], shape, goal=found.goal)
