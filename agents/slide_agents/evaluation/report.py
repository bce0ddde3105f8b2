"""One player's results: a row for each board, and the figures that sum them up."""

import csv
import io
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slide_agents.evaluation.estimates import mean, pass_at_k, wilson_interval
from slide_agents.evaluation.plots import plot_scores
from slide_agents.evaluation.solvers import UNREADABLE
from slide_agents.evaluation.tables import label, report_table
from slide_agents.files.outputs import write_output
from slide_agents.protocol.boards import UNKNOWN, BoardSet, against
from slide_agents.protocol.conditions import Conditions, ways_of
from slide_agents.runs.record import Run
from slide_agents.search.greedy import Attempts
from slide_env import Board
from slide_env._utils.escaping import for_markdown, for_spreadsheet, for_terminal
from slide_env.notation import one_line
from slide_env.rules import BLANK_LAST, shape_name
from slide_env.solution import INVALID, LETTERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 12  # of a table
_BIN_WIDTHS: list[int] = [step * 10**power for power in range(7) for step in (1, 2, 5)]
_INTERRUPTED, _NOT_FOUND = "interrupted", "the search found no solution"
_LETTERS = np.frombuffer(LETTERS.encode(), np.uint8)
_RESULT = np.dtype(
    [
        *((name, bool) for name in ("played", "solved", "looped")),
        *((name, np.int64) for name in ("board", "length", "optimal", "best_known", "nodes")),
        *((name, object) for name in ("moves", "reason")),
    ]
)


class Row(NamedTuple):
    """One attempt at a board.

    Attributes:
        id: The board's id in its file, or else its place, counted from 1.
        board: The board.
        solved: Whether the moves reach the goal.
        length: The number of moves, or None if the board was not solved.
        optimal: The board's true distance, or None if it is unknown.
        looped: Whether the player failed by going round in a loop.
        nodes: The number of boards that the player looked at.
        moves: The moves that were made, as letters, whether they solve the board or not.
        reason: Why the board was not solved. It is empty if it was.
    """

    id: str
    board: Board
    solved: bool
    length: int | None
    optimal: int | None
    looped: bool
    nodes: int
    moves: str
    reason: str


@dataclass(eq=False, repr=False)
class Report:
    """What `evaluate` found. Printing it gives a table.

    Attributes:
        name: The player's name.
        beam_width: How widely the player searched.
        env: The env's settings that bear on the score.
        unfinished: Whether the player's training run stopped early.
        samples: The attempts at each board.
        temperature: How its moves were drawn. 0 is greedy play.
        seconds: The time that playing the boards took.
    """

    name: str
    board_set: BoardSet
    conditions: Conditions
    player_notes: list[str]
    is_solver: bool = False  # a user's function, whose failures the table counts by kind
    run: Run | None = None
    seconds: float = 0.0
    shallow: str | None = None  # the depths that training started at, if the boards are deeper
    max_distance: int | None = None  # what training kept within
    results: NDArray[Any] = field(init=False)
    beam_width = property(lambda self: self.conditions.beam_width)
    env = property(lambda self: self.conditions.env)
    samples = property(lambda self: self.conditions.samples)
    temperature = property(lambda self: self.conditions.temperature)
    unfinished = property(lambda self: bool(self.run and self.run.shortfall))

    def __post_init__(self) -> None:
        boards, place = self.board_set, np.arange(len(self.board_set)).repeat(self.samples)
        results = self.results = np.zeros(len(place), _RESULT)
        results["board"], results["optimal"] = place, boards.optimal[place]
        results["best_known"] = UNKNOWN if boards.best_known is None else boards.best_known[place]
        results["played"] = results["solved"] = results["optimal"] == 0  # the goal itself
        results[["moves", "reason"]] = ("", "")

    def record(self, rows: NDArray[Any], attempts: Attempts, interrupted: bool = False) -> None:
        results, letters = self.results, _LETTERS[attempts.moves]
        results["solved"][rows], results["looped"][rows] = attempts.solved, attempts.looped
        results["length"][rows], results["nodes"][rows] = attempts.lengths, attempts.nodes
        paths = zip(letters, attempts.lengths.tolist(), strict=True)
        results["moves"][rows] = [moves[:length].tobytes().decode() for moves, length in paths]
        for index in np.flatnonzero(~attempts.solved).tolist():
            if attempts.looped[index]:
                reason = "went round in a loop"
            elif interrupted:
                reason = _INTERRUPTED
            else:
                reason = "ran out of steps" if attempts.lengths[index] else _NOT_FOUND
            results["reason"][rows[index]] = attempts.reasons.get(index, reason)
        results["played"][rows] = True

    @property
    def partial(self) -> bool:
        """Whether play was interrupted. The rows and figures then cover what was played."""
        return not self.results["played"].all() or _INTERRUPTED in self.results["reason"]

    @property
    def _unit(self) -> str:
        return "boards" if self.samples == 1 else "attempts"

    def by_board(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each board's share of solved attempts, and their mean length or else 0."""
        solved, lengths = (
            self.results[key].reshape(-1, self.samples) for key in ("solved", "length")
        )
        return solved.mean(axis=1), (lengths * solved).sum(axis=1) / solved.sum(axis=1).clip(min=1)

    @cached_property
    def rows(self) -> list[Row]:
        """A row for each attempt, in the order of the boards."""
        boards, rows = self.board_set, []
        for played, solved, looped, place, length, optimal, _, *rest in self.results.tolist():
            lengths = length if solved else None, None if optimal == UNKNOWN else optimal
            if played:
                board = Board._unchecked(boards.tiles[place].tolist(), boards.goal.shape)
                rows.append(Row(boards.id(place), board, solved, *lengths, looped, *rest))
        return rows

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        results = self.results[self.results["played"]]
        optimal, notes = results["optimal"], self.player_notes + self.board_set.notes
        unit = self._unit
        if self.run and self.run.shortfall:
            notes.insert(0, f"The run is unfinished: it has trained for {self.run.shortfall}.")
        if known := (results["best_known"] != UNKNOWN).sum():
            notes.append(
                '"Best known" is the shortest solution that our searches have found. It is not '
                "proven optimal, so the true ratio may be higher."
                + (f" It covers {known:,} of the {unit}." if known < len(results) else "")
            )
        in_play = (results["reason"] == _INTERRUPTED).sum()
        if self.partial:
            finished = len(results) - in_play
            notes.append(f"Partial: it finished {finished:,} of {len(self.results):,} {unit}.")
        if in_play:
            notes.append(
                f"{in_play:,} boards were still in play, and count as failures. So the solve rate "
                "is a lower bound, and the lengths are those of the quickest games."
            )
        if unread := [why for why in results["reason"] if why.startswith(UNREADABLE)]:
            notes.append(
                f"{len(unread):,} of its replies could not be read as moves, and count as "
                f"failures. In the first, {unread[0].removeprefix(UNREADABLE)}."
            )
        if beyond := (optimal > self.env.get("max_steps", math.inf)).sum():
            notes.append(f"{beyond:,} of the boards need more moves than max_steps allows.")
        if unknown := (optimal == UNKNOWN).sum():
            notes.append(f"The optimal length is unknown for {unknown:,} of the {unit}.")
        if beaten := (results["solved"] & (results["length"] < optimal)).sum():
            notes.append(f"It beat the file's length on {beaten:,} {unit}: the ratio is too low.")
        return notes

    def summary(self) -> dict[str, Any]:
        """The figures, as `evaluate --json` prints them. The guide to evaluation defines each."""
        return self._summary(bin_width=1)

    def _summary(self, bin_width: int) -> dict[str, Any]:
        results = self.results[self.results["played"]]
        bins = _bins(results["optimal"], bin_width)
        parts = (results[bins == each] for each in np.unique(bins[bins != UNKNOWN]))
        known = results[results["best_known"] != UNKNOWN]  # the first boards, not the easiest
        mean_best_known, ratio_to_best_known = _against(known, "best_known")

        def figures(part: NDArray[Any]) -> dict[str, Any]:
            found = _figures(part, self.samples, self.is_solver or self.temperature > 0)
            # In an env of the user's own, a board that comes again need not be a loop.
            return found | {"loops": None} if "wrappers" in self.env else found

        return {
            "size": shape_name(self.board_set.goal.shape),
            "goal": str(self.board_set.goal),
            "env": dict(self.env),
            "beam_width": self.beam_width,
            "samples": self.samples,
            "temperature": self.temperature,
            "shallow": self.shallow,
            "max_distance": self.max_distance,
            "partial": self.partial,
            **figures(results),
            "mean_best_known": mean_best_known,
            "ratio_to_best_known": ratio_to_best_known,
            "notes": self.notes,
            "by_distance": [
                {"distance": _span(part["optimal"]), **figures(part)} for part in parts
            ],
        }

    def _bin_width(self) -> int:
        """The narrowest bins of distance that keep a table short."""
        known = np.unique(self.results["optimal"][self.results["played"]])
        known = known[known != UNKNOWN]
        return next(width for width in _BIN_WIDTHS if len(set(_bins(known, width))) <= _MOST_ROWS)

    def details(self, bin_width: int = 1) -> dict[str, Any]:
        # For tables and plots. `summary` has no time, so that a player always gives the same one.
        return self._summary(bin_width) | {
            "agent": self.name,
            "unfinished": self.unfinished,
            "is_solver": self.is_solver,
            "source": self.board_set.name,
            "mean_seconds": self.seconds / max(1, self.results["played"].sum()),
            "lengths": self.results["length"][self.results["solved"]],
        }

    def table(self, by_distance: bool = True) -> str:
        """The figures as a table in ASCII, which is also Markdown."""
        return report_table(self.details(self._bin_width()), by_distance, for_terminal)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each attempt. `read_boards` can read the file."""
        write_rows(path, [self], named=False)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Plot the figures against true distance, and save the plot if there is a `path`."""
        return plot_scores({self.name: [self.details()]}, path)

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        solved, played = (self.results[key].sum() for key in ("solved", "played"))
        marks = {"unfinished": self.unfinished, "partial": self.partial}
        name = label(self.name, vars(self.conditions) | marks)
        return for_terminal(f"<Report on {name}: {solved:,} of {played:,} {self._unit} solved>")

    def _repr_markdown_(self) -> str:
        return report_table(self.details(), False, for_markdown)


def _bins(distances: NDArray[Any], width: int) -> NDArray[Any]:
    """Each one's bin, such as 0, 1-5, 6-10 and so on. An unknown distance stays unknown."""
    return np.where(distances == UNKNOWN, UNKNOWN, (distances + width - 1) // width)


def _span(distances: NDArray[Any]) -> int | str:
    low, high = int(distances.min()), int(distances.max())
    return low if low == high else f"{low}-{high}"


def _figures(results: NDArray[Any], samples: int, may_vary: bool) -> dict[str, Any]:
    """The figures for some attempts, as plain numbers. None is unknown."""
    solved, (mean_optimal, ratio) = results[results["solved"]], _against(results, "optimal")
    count, rate, matched = len(results), mean(results["solved"]), None
    if (solved["optimal"] != UNKNOWN).all() and (results["optimal"] != UNKNOWN).any():
        matched = int((solved["length"] <= solved["optimal"]).sum())
    firsts = np.flatnonzero(np.diff(results["board"], prepend=-1))  # each board's first attempt
    reasons = Counter(results["reason"][~results["solved"]].tolist())
    unreadable = sum(n for why, n in reasons.items() if why.startswith(UNREADABLE))
    invalid = sum(
        n for why, n in reasons.items() if why.endswith(INVALID) and not why.startswith(UNREADABLE)
    )
    return {
        "boards": len(firsts),
        "attempts": count,
        "solved": len(solved),
        "solve_rate": rate,
        # A board's samples are alike, so they count as one trial.
        "solve_rate_interval": None if rate is None else wilson_interval(rate, len(firsts)),
        **(_over_samples(results, firsts, samples) if may_vary else {}),
        "mean_length": mean(solved["length"]),
        "mean_optimal": mean_optimal,
        "ratio": ratio,
        "solved_optimally": matched,
        "optimal_rate": None if matched is None else matched / count,
        "loops": int(results["looped"].sum()),
        "unreadable": unreadable,
        "invalid_move": invalid,
        "not_solved": reasons.total() - unreadable - invalid,
        "mean_nodes": mean(results["nodes"]),
    }


def _over_samples(results: NDArray[Any], firsts: NDArray[Any], samples: int) -> dict[str, Any]:
    """The figures for the boards that have had all their samples."""
    is_whole = np.diff(firsts, append=len(results)) == samples
    successes = np.add.reduceat(results["solved"], firsts, dtype=int)[is_whole]
    lengths = np.where(results["solved"], results["length"], np.inf)
    shortest = np.minimum.reduceat(lengths, firsts)[is_whole]
    return {"pass_at_k": pass_at_k(successes, samples), "best_of": mean(shortest[successes > 0])}


def _against(results: NDArray[Any], reference: str) -> tuple[float | None, float | None]:
    return against(results["length"][results["solved"]], results[reference][results["solved"]])


def write_rows(path: Any, of: list[Report], named: bool) -> None:
    """Write a CSV file. Last columns mark a partial result, and any goal or way of playing."""
    ways = {key: None for report in of for key in ways_of(vars(report.conditions))}
    marks = {"partial": any(report.partial for report in of), "goal": str(of[0].board_set.goal)}
    marks = {name: value for name, value in marks.items() if value not in (False, BLANK_LAST)}
    text = io.StringIO()
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    plain.writerow([*["agent"] * named, *Row._fields, *ways, *marks])
    escaped = cache(for_spreadsheet)
    for report in of:
        name = [escaped(report.name)] * named
        last = [*(getattr(report, key) for key in ways), *marks.values()]
        for own_id, board, *figures, reason in report.rows:
            own_id, reason = for_spreadsheet(own_id), escaped(reason)
            # Some readers also split cells at a semicolon or a wide comma.
            words = "".join([*name, own_id, reason])
            writer = plain if words.isascii() and ";" not in words else quoting
            writer.writerow([*name, own_id, one_line(board), *figures, reason, *last])
    write_output(path, text.getvalue().encode())
