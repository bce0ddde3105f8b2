"""One agent's results, as rows, a summary, a table, a CSV file and a plot."""

import copy
import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from slide_agents.evaluation.boards import UNKNOWN, BoardSet
from slide_agents.evaluation.scores import Outcomes, against_best_known, scores
from slide_agents.evaluation.solvers import UNREADABLE
from slide_agents.evaluation.tables import marked, report_table
from slide_agents.outputs import write_output
from slide_env import Board
from slide_env._utils.escaping import for_markdown, for_spreadsheet, for_terminal
from slide_env.notation import one_line
from slide_env.rules import BLANK_LAST, shape_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Fields(NamedTuple):
    id: str
    """The board's id in its file, or else its place, from 1."""
    board: Board
    solved: bool
    length: int | None
    """The solution's length. None if there was none."""
    optimal: int | None
    """The board's true distance, where that is known."""
    looped: bool
    """Whether it failed by going round in a circle."""
    nodes: int
    moves: str
    """The moves that were made, solved or not."""


class Row(_Fields):
    """The attempt at one board. It unpacks into eight fields, and has `reason` beside them."""

    reason: str = ""
    """Why it was not solved."""


COLUMNS = (*Row._fields, "reason")


class Report:
    """What `evaluate` found. Printing it gives a table.

    Attributes:
        seconds: The time that playing all the boards took.
    """

    _notes: Sequence[str] = ()  # on the player
    _is_unfinished = False

    def __init__(
        self, name: str, boards: BoardSet, outcomes: Outcomes, beam_width: int, seconds: float
    ) -> None:
        self.name, self.beam_width, self.seconds = name, beam_width, seconds
        self._boards, self._outcomes = boards, outcomes

    @cached_property
    def rows(self) -> list[Row]:
        """One for each board, in the order given."""
        return list(self._rows())

    @property
    def notes(self) -> list[str]:
        """What a reader needs to know to trust the figures."""
        optimal, outcomes = self._boards.optimal, self._outcomes
        notes = [*self._notes, *self._boards.notes]
        if unread := [why for why in outcomes.reasons.values() if why.startswith(UNREADABLE)]:
            notes.append(
                f"{len(unread):,} of its replies could not be read as moves, and count as "
                f"failures. In the first, {unread[0].removeprefix(UNREADABLE)}."
            )
        if unknown := int((optimal == UNKNOWN).sum()):
            notes.append(f"The optimal length is unknown for {unknown:,} of the boards.")
        if self._boards.best_known is not None:
            notes.append(
                '"Best known" is the shortest solution that our searches have found. It is not '
                "proven optimal, so the true ratio may be higher."
            )
        if beaten := int((outcomes.solved & (outcomes.lengths < optimal)).sum()):
            notes.append(
                f"It beat the file's length on {beaten:,} of the boards, so those lengths "
                "are not optimal and the ratio is too low."
            )
        return notes

    def summary(self) -> dict[str, Any]:
        """The figures, as `evaluate --json` prints them. docs/evaluation.md defines each."""
        optimal = self._boards.optimal
        by_distance = [
            {"distance": distance, **scores(self._outcomes, optimal, optimal == distance)}
            for distance in np.unique(optimal[optimal != UNKNOWN]).tolist()
        ]
        return {
            "size": ", ".join(map(shape_name, self._boards.sizes())),
            "goal": self._boards.goal,
            "beam_width": self.beam_width,
            **scores(self._outcomes, optimal),
            **against_best_known(self._outcomes, self._boards.best_known),
            "notes": self.notes,
            "by_distance": by_distance,
        }

    def table(self, by_distance: bool = True) -> str:
        """The figures in ASCII, which is also Markdown."""
        return report_table(self._label, self._boards.name, self._timed_summary(), by_distance)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """One line for each board. `read_boards` can read it back."""
        write_csv(path, COLUMNS, self._csv_rows(), self._boards.goal)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """The figures against true distance, saved to `path` if one is given."""
        from slide_agents.evaluation.plots import plot

        return plot({self._label: [(self.summary(), self._outcomes)]}, path)

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        solved = f"{self._outcomes.solved.sum():,} of {len(self._boards):,} boards solved"
        return f"<Report on {for_terminal(self._label)}: {solved}>"

    def _repr_markdown_(self) -> str:
        summary = self._timed_summary()
        return report_table(self._label, self._boards.name, summary, False, for_markdown)

    @property
    def _label(self) -> str:
        return marked(self.name, self._is_unfinished)

    def _timed_summary(self) -> dict[str, Any]:
        """`summary` leaves the time out, so that the same player always gives the same one."""
        return self.summary() | {"mean_seconds": self.seconds / len(self._boards)}

    def _named(self, name: str) -> "Report":
        report = copy.copy(self)
        report.name = name
        return report

    def _rows(self) -> Iterator[Row]:
        boards, outcomes = self._boards, self._outcomes
        columns = outcomes.solved, outcomes.lengths, boards.optimal, outcomes.looped, outcomes.nodes
        facts = zip(*(column.tolist() for column in columns), strict=True)
        for index, (solved, length, optimal, looped, nodes) in enumerate(facts):
            row = Row(
                boards.id(index),
                boards.board(index),
                solved,
                length if solved else None,
                None if optimal == UNKNOWN else optimal,
                looped,
                nodes,
                outcomes.moves[index],
            )
            if not solved:
                row.reason = outcomes.reason(index)
            yield row

    def _csv_rows(self) -> Iterator[tuple[Any, ...]]:
        return ((row.id, one_line(row.board), *row[2:], row.reason) for row in self._rows())


def write_csv(
    path: str | os.PathLike[str], header: Iterable[str], rows: Iterable[Iterable[Any]], goal: str
) -> None:
    """A last column names any goal but the default."""
    named = {} if goal == BLANK_LAST else {"goal": goal}
    text = io.StringIO()
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    plain.writerow([*header, *named])
    for row in rows:
        cells = [for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        # Some readers split cells at a semicolon or a wide comma too.
        texts = "".join(cell for cell in cells if isinstance(cell, str))
        writer = plain if texts.isascii() and ";" not in texts else quoting
        writer.writerow([*cells, *named.values()])
    write_output(path, text.getvalue().encode())
