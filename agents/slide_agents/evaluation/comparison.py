"""Several agents' results on the same boards: their spread over seeds, and their differences."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents.evaluation.estimates import mean, t_interval
from slide_agents.evaluation.plots import plot_scores
from slide_agents.evaluation.report import Report, write_rows
from slide_agents.evaluation.table_files import write_table
from slide_agents.evaluation.tables import COLUMNS, attributed, comparison_table, label
from slide_agents.runs.groups import differing_settings
from slide_env._utils.checks import one_of
from slide_env._utils.escaping import for_markdown, for_terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """What `compare` found. Printing it gives a table.

    Attributes:
        groups: Each name's reports: one, or one for each seed.
        reports: All the reports, in order.
    """

    def __init__(self, groups: dict[str, list[Report]], notes: Sequence[str] = ()) -> None:
        self.groups, self._notes = groups, notes
        self.reports = [report for group in groups.values() for report in group]

    @property
    def partial(self) -> bool:
        """Whether play was interrupted. Figures that need a partial report are then None."""
        return any(report.partial for report in self.reports)

    @property
    def notes(self) -> list[str]:
        """The reports' notes. A note that does not hold for all names the agents it is about."""
        return [*attributed([(one.name, one.notes) for one in self.reports]), *self._notes]

    def summary(self) -> dict[str, Any]:
        """Each agent's figures, each group's over its seeds, and its difference from the first."""
        return self._summary(Report.summary)

    def difference(self, one: str, other: str) -> dict[str, Any]:
        """`one` minus `other`, with 95% intervals. Each names a group or a report.

        `solve_rate` is over all the boards, and `mean_length` over those that every run of both
        solved. `intervals_over` is `"seeds"` if both have two runs or more, and else `"boards"`.
        """
        named = {report.name: [report] for report in self.reports} | self.groups
        sides = [named[one_of("each name", name, list(named))] for name in (one, other)]
        # Each is [solved or length, seed, board].
        ours, theirs = (np.stack([one.by_board() for one in side], axis=1) for side in sides)
        if any(report.partial for side in sides for report in side):
            ours, theirs = ours[..., :0], theirs[..., :0]  # they have not played the same boards
        by_all = ours[0].all(axis=0) & theirs[0].all(axis=0)
        over = "seeds" if min(map(len, sides)) > 1 else "boards"
        found: dict[str, Any] = {"agent": one, "minus": other, "intervals_over": over}
        for key, a, b, limit in (
            ("solve_rate", ours[0], theirs[0], 1),
            ("mean_length", ours[1][:, by_all], theirs[1][:, by_all], np.inf),
        ):
            gaps = a.mean(axis=0) - b.mean(axis=0)
            if over == "seeds" and len(gaps):
                samples = [a.mean(axis=1), -b.mean(axis=1)]
            elif key == "solve_rate" and len(gaps):
                # One more win for each side (Bonett and Price) keeps some width where they agree.
                samples = [np.append(gaps, [-1, 1])]
            else:
                samples = [gaps]
            found |= {key: mean(gaps), f"{key}_interval": t_interval(samples, -limit, limit)}
        return found | {"solved_by_both": int(by_all.sum())}

    def table(self) -> str:
        """The figures as tables in ASCII, which is also Markdown."""
        return comparison_table(self._summary(Report.details), for_terminal)

    def write_table(self, path: str | os.PathLike[str]) -> None:
        """Write a row for each group, with means and intervals over seeds: .tex, .md or .csv."""
        write_table(self._summary(Report.details), self.reports[0].conditions, path)

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each agent and board."""
        write_rows(path, self.reports, named=True)

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Plot a line for each group, in a band from its lowest seed to its highest."""
        groups = {name: list(map(Report.details, runs)) for name, runs in self.groups.items()}
        return plot_scores(groups, path)

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        names = (label(name, *map(Report.details, runs)) for name, runs in self.groups.items())
        return for_terminal(f"<Comparison of {', '.join(names)}>")

    def _repr_markdown_(self) -> str:
        return comparison_table(self._summary(Report.details), for_markdown)

    def _summary(self, figures: Callable[[Report], dict[str, Any]]) -> dict[str, Any]:
        agents, groups, (first, *others) = [], [], self.groups
        for name, reports in self.groups.items():
            own = [
                {"agent": one.name, "group": name, "unfinished": one.unfinished} | figures(one)
                for one in reports
            ]
            agents += own
            marks = {key: any(each[key] for each in own) for key in ("unfinished", "partial")}
            keys = [key for key in COLUMNS if key in own[0] and not key.endswith("interval")]
            spreads = {key: _over_seeds(key, own) for key in keys}
            groups.append({"group": name, "runs": len(own), **marks, **spreads})
        runs = {name: [one.run for one in own if one.run] for name, own in self.groups.items()}
        return {
            "size": agents[0]["size"],
            "goal": agents[0]["goal"],
            "boards": len(self.reports[0].board_set),
            "partial": self.partial,
            "agents": agents,
            "groups": groups,
            "differences": [self.difference(name, first) for name in others],
            "settings": differing_settings({name: own for name, own in runs.items() if own}),
            "notes": self.notes,
        }


def _over_seeds(key: str, summaries: list[dict[str, Any]]) -> dict[str, Any]:
    values = [None if each["partial"] else each.get(key) for each in summaries]
    if None in values:  # leaving out a seed that solved nothing would flatter the rest
        return dict.fromkeys(("mean", "std", "interval"))
    known = np.array(values, float)
    low, high = min(1, *known) if "ratio" in key else 0, 1 if key.endswith("_rate") else np.inf
    high = summaries[0]["attempts"] if COLUMNS[key][1] == "count" else high
    std = float(known.std(ddof=1)) if len(known) > 1 else None
    return {"mean": mean(known), "std": std, "interval": t_interval([known], low, high)}
