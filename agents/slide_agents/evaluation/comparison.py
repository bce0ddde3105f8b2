"""Several agents' results on the same boards: their spread over seeds, and their differences."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from slide_agents.evaluation.intervals import over_seeds, paired
from slide_agents.evaluation.report import COLUMNS, Report, write_csv
from slide_agents.evaluation.tables import comparison_table, marked
from slide_env._utils.checks import one_of
from slide_env._utils.escaping import for_markdown, for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_AVERAGED = (
    *("solve_rate", "mean_length", "mean_optimal", "ratio", "optimal_rate", "loops"),
    *("mean_nodes", "mean_best_known", "ratio_to_best_known", "mean_seconds"),
)


class Comparison:
    """What `compare` found. Printing it gives a table.

    Attributes:
        groups: Each name's reports: one, or one for each seed.
        reports: All of them, in order.
    """

    _notes: Sequence[str] = ()

    def __init__(self, groups: dict[str, list[Report]], notes: Sequence[str] = ()) -> None:
        self.groups, self._notes = groups, notes
        self.reports = [report for group in groups.values() for report in group]

    @property
    def notes(self) -> list[str]:
        """The reports' notes. One that does not hold for all names those that it is about."""
        about: dict[str, list[str]] = {}
        for report in self.reports:
            for note in report.notes:
                about.setdefault(note, []).append(report.name)
        everyone = len(self.reports)
        named = [f"{', '.join(who)}: " * (len(who) < everyone) + n for n, who in about.items()]
        return [*named, *self._notes]

    def summary(self) -> dict[str, Any]:
        """Each agent's figures, each group's over its seeds, and its difference from the first."""
        return self._summary(Report.summary)

    def difference(self, one: str, other: str) -> dict[str, Any]:
        """`one` minus `other`, with 95% intervals paired by board. Each names a group or a report.

        `solve_rate` is over all the boards, and `mean_length` over those `solved_by_both`.
        """
        named = {report.name: [report] for report in self.reports} | self.groups
        sides = (named[one_of("each name", name, list(named))] for name in (one, other))
        outcomes = ([report._outcomes for report in side] for side in sides)
        return {"agent": one, "minus": other, **paired(*outcomes)}

    def table(self) -> str:
        """The figures in ASCII, which is also Markdown."""
        return comparison_table(self.reports[0]._boards.name, self._summary(Report._timed_summary))

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """One line for each agent and board."""
        rows = ((report.name, *row) for report in self.reports for row in report._csv_rows())
        write_csv(path, ("agent", *COLUMNS), rows, self.reports[0]._boards.goal)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """A line for each group, in a band from its lowest seed to its highest."""
        from slide_agents.evaluation.plots import plot

        lines = {
            marked(name, _has_unfinished(runs)): [(run.summary(), run._outcomes) for run in runs]
            for name, runs in self.groups.items()
        }
        return plot(lines, path)

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return for_terminal(f"<Comparison of {', '.join(self.groups)}>")

    def _repr_markdown_(self) -> str:
        summary = self._summary(Report._timed_summary)
        return comparison_table(self.reports[0]._boards.name, summary, for_markdown)

    def _summary(self, figures: Callable[[Report], dict[str, Any]]) -> dict[str, Any]:
        agents, groups = [], []
        for name, reports in self.groups.items():
            own = [
                {"agent": one.name, "group": name, "unfinished": one._is_unfinished, **figures(one)}
                for one in reports
            ]
            keys = [key for key in _AVERAGED if key in own[0]]
            spreads = {key: over_seeds(key, [summary[key] for summary in own]) for key in keys}
            agents += own
            unfinished = _has_unfinished(reports)
            groups.append({"group": name, "runs": len(own), "unfinished": unfinished, **spreads})
        first, *others = self.groups
        return {
            **{key: agents[0][key] for key in ("size", "goal", "boards")},
            "agents": agents,
            "groups": groups,
            "differences": [self.difference(name, first) for name in others],
            "notes": self.notes,
        }


def _has_unfinished(reports: list[Report]) -> bool:
    return any(report._is_unfinished for report in reports)
