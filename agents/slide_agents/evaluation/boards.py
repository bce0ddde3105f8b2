"""The boards of one evaluation, with their optimal lengths."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.standard import best_known, standard_set
from slide_env import Board, rules
from slide_env._utils.checks import is_many, refuse
from slide_env.board import as_boards
from slide_env.goals import why_unsolvable
from slide_env.notation import MAX_BOARDS, read_listing
from slide_env.rules import Shape, Tiles, shape_name
from slide_env.solver import all_boards, distances, has_table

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

    @classmethod
    def of(cls, name: str, boards: list[Board], lengths: Sequence[int | None]) -> "BoardSet":
        cells = max(len(board.tiles) for board in boards)
        padded = b"".join(bytes(board.tiles).ljust(cells, b"\0") for board in boards)
        tiles = np.frombuffer(padded, np.uint8).reshape(-1, cells)
        optimal = [UNKNOWN if length is None else min(length, _ABSURD) for length in lengths]
        return cls(name, tiles, np.array([board.shape for board in boards]), np.array(optimal))

    def __len__(self) -> int:
        return len(self.tiles)

    def board(self, index: int) -> Board:
        rows, cols = self.shapes[index].tolist()
        return Board._unchecked(self.tiles[index, : rows * cols].tolist(), (rows, cols))

    def id(self, index: int) -> str:
        return (self.ids[index] if self.ids else None) or str(index + 1)

    def same_as(self, other: "BoardSet") -> bool:
        return np.array_equal(self.tiles, other.tiles) and np.array_equal(self.shapes, other.shapes)

    def sizes(self) -> list[Shape]:
        codes = np.unique(self.shapes @ [100, 1]).tolist()
        return [divmod(code, 100) for code in codes]

    def by_size(self) -> Iterator[tuple[Shape, _Indices, Tiles]]:
        for shape in self.sizes():
            indices = np.flatnonzero((self.shapes == shape).all(axis=1))
            yield shape, indices, self.tiles[indices, : math.prod(shape)]


def gather(boards: Any, shape: Shape | None, goal: str | None) -> BoardSet:
    """What `evaluate`'s `boards` stands for. Without `shape`, boards bring their own sizes."""
    everything = isinstance(boards, str) and boards == "all"
    if isinstance(boards, str | os.PathLike) and not everything:
        return _from_file(boards, shape, goal)
    if goal is not None:
        raise ValueError("goal says how to read a file of boards: give the file too, or no goal")
    if everything:
        return _all(shape or (3, 3))
    if boards is None:
        return _standard(shape or (3, 3))
    return _from_python(boards, shape)


def _standard(shape: Shape) -> BoardSet:
    found = BoardSet.of("the standard set", *standard_set(shape))
    if solutions := best_known(shape):
        found.best_known = np.array([len(moves) for moves in solutions])
    return found


def _all(shape: Shape) -> BoardSet:
    if not has_table(shape):
        raise ValueError(
            f"there are too many {shape_name(shape)} boards to play them all: 'all' is for sizes "
            "of up to 10 cells. Leave it out for the standard set, or give a file"
        )
    tiles, optimal = all_boards(shape)
    tiles, optimal = tiles[optimal > 0], optimal[optimal > 0]
    return BoardSet("all but the goal", tiles, np.broadcast_to(shape, (len(tiles), 2)), optimal)


def _from_file(path: str | os.PathLike[str], shape: Shape | None, goal: str | None) -> BoardSet:
    listing = read_listing(path, shape, goal)
    found = BoardSet.of(str(path), listing.boards, listing.lengths)
    found.ids = listing.ids
    if listing.lengths_ignored:
        found.notes.append(
            "The file's optimal lengths were not used, as its boards are solvable under either "
            "goal. They were read as blank-last: name the goal with --goal (goal= in Python)."
        )
    return _completed(found, lambda index: f"{path}, line {listing.lines[index]}", listing.goal)


def _from_python(boards: Any, shape: Shape | None) -> BoardSet:
    allowed = "None, 'all', a file or a list of at least one board"
    if isinstance(boards, Board):
        boards = [boards]
    if not is_many(boards):
        raise refuse("boards", allowed, boards)
    given = list(islice(boards, MAX_BOARDS + 1))
    if not 0 < len(given) <= MAX_BOARDS:
        raise refuse("boards", f"{allowed} and at most {MAX_BOARDS:,}", boards)
    found = BoardSet.of("given", as_boards(given, shape), [None] * len(given))
    return _completed(found, lambda index: f"boards[{index}]", None)


def _completed(found: BoardSet, place: Callable[[int], str], goal: str | None) -> BoardSet:
    """Check every board and stated length, and only then ask the solver for the other lengths."""
    for shape, indices, tiles in found.by_size():
        for index in indices[~rules.solvable(tiles, shape)][:1]:
            raise ValueError(f"{place(index)}: {why_unsolvable(found.board(index), goal)}")
        # Each move changes the Manhattan distance by one.
        stated, least = found.optimal[indices], rules.manhattan(tiles, shape)
        impossible = (stated < least) | ((stated - least) % 2 == 1) | (stated == _ABSURD)
        for row in np.flatnonzero(impossible & (stated != UNKNOWN))[:1]:
            raise ValueError(
                f"{place(indices[row])}: the number given cannot be this board's optimal length, "
                f"which is one of {least[row]}, {least[row] + 2}, {least[row] + 4}, ...: "
                "check the number, and whether the goal is blank-last or blank-first"
            )
    for shape, indices, tiles in found.by_size():
        missing = found.optimal[indices] == UNKNOWN
        found.optimal[indices[missing]] = distances(tiles[missing], shape)
    return found
