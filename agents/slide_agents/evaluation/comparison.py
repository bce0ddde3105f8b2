"""Several agents' results on the same boards, with the mean and spread over seeds."""

import os
import statistics
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from slide_agents.evaluation.report import Report, Row, write_csv
from slide_agents.evaluation.tables import comparison_table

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

    def __init__(self, groups: dict[str, list[Report]]) -> None:
        self.groups = groups
        self.reports = [report for group in groups.values() for report in group]

    def summary(self) -> dict[str, Any]:
        """Each agent's own summary, and each group's mean and sample standard deviation."""
        return self._summary(Report.summary)

    def table(self) -> str:
        """The figures in ASCII, which is also Markdown."""
        return comparison_table(self.reports[0]._boards.name, self._summary(Report._timed_summary))

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """One line for each agent and board."""
        rows = ((report.name, *row) for report in self.reports for row in report._csv_rows())
        write_csv(path, ("agent", *Row._fields), rows, self.reports[0]._boards.goal)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """A line for each group, in a band from its lowest seed to its highest."""
        from slide_agents.evaluation.plots import plot

        groups = self.groups.items()
        return plot(
            {name: [(r.summary(), r._outcomes) for r in runs] for name, runs in groups}, path
        )

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.groups)}>"

    def _repr_markdown_(self) -> str:
        return self.table()

    def _summary(self, figures: Callable[[Report], dict[str, Any]]) -> dict[str, Any]:
        agents, groups = [], []
        for name, reports in self.groups.items():
            own = [{"agent": report.name, "group": name, **figures(report)} for report in reports]
            keys = [key for key in _AVERAGED if key in own[0]]
            spreads = {key: _spread([summary[key] for summary in own]) for key in keys}
            agents += own
            groups.append({"group": name, "runs": len(own), **spreads})
        shared = {key: agents[0][key] for key in ("size", "goal", "boards")}
        return {**shared, "agents": agents, "groups": groups}


def _spread(values: list[float | None]) -> dict[str, float | None]:
    """Leaving out a seed that solved nothing would flatter the rest, so then all is unknown."""
    known = [value for value in values if value is not None]
    whole = len(known) == len(values)
    return {
        "mean": statistics.fmean(known) if whole else None,
        "std": statistics.stdev(known) if whole and len(known) > 1 else None,
    }
