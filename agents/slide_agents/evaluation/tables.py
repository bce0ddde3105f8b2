"""Summaries as text tables, for any console or for a notebook."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from slide_env._utils.escaping import for_terminal
from slide_env.rules import BLANK_LAST

Escape = Callable[[object], str]
"""Keeps names, and the sentences that hold them, from being read as anything but text."""
_Summary = dict[str, Any]
_Columns = dict[str, str]
"""From a summary's key to its heading."""

_FIRST = {"solve_rate": "solved", "solve_rate_interval": "95% interval", "mean_length": "moves"}
_PROVEN = {"mean_optimal": "optimal", "ratio": "ratio", "optimal_rate": "optimally"}
_UNPROVEN = {"mean_best_known": "best known", "ratio_to_best_known": "ratio to best known"}
_LAST = {"loops": "loops", "mean_nodes": "nodes/board", "mean_seconds": "s/board"}
_OVER_SEEDS = {"mean": "mean of {}", "std": "std", "interval": "95% over seeds"}


def report_table(
    name: str, source: str, summary: _Summary, by_distance: bool, escape: Escape = for_terminal
) -> str:
    beam = f", beam of {summary['beam_width']:,}" * (summary["beam_width"] > 1)
    title = f"{name}{beam} solved {summary['solved']:,} of {_boards(summary, source)}"
    parts = [(str(part["distance"]), part) for part in summary["by_distance"]] * by_distance
    parts, columns = [*parts, ("all", summary)], _columns([summary])
    rows = [[label, f"{part['boards']:,}", *_cells(part, columns)] for label, part in parts]
    table = _draw(["distance", "boards", *columns.values()], rows, escape)
    return "\n\n".join([escape(title), table, *map(escape, summary["notes"])])


def comparison_table(source: str, summary: _Summary, escape: Escape = for_terminal) -> str:
    rows, columns = [], _columns(summary["agents"])
    for group in summary["groups"]:
        for own in summary["agents"]:
            if own["group"] == group["group"]:
                beam = f" (beam {own['beam_width']:,})" * (own["beam_width"] > 1)
                rows.append([marked(own["agent"], own["unfinished"]) + beam, *_cells(own, columns)])
        name = marked(group["group"], group["unfinished"])
        for statistic, label in _OVER_SEEDS.items() if group["runs"] > 1 else ():
            across = {key: group[key][statistic] for key in columns if key in group}
            rows.append([f"{name}: {label.format(group['runs'])}", *_cells(across, columns)])
    parts = [escape(_boards(summary, source)), _draw(["agent", *columns.values()], rows, escape)]
    if differences := summary["differences"]:
        first = differences[0]["minus"]
        title = f"Each minus {first}, paired by board. These intervals cover the draw of boards, "
        headings = ["agent", "solved", "95% interval", "solved by both", "moves", "95% interval"]
        table = _draw(headings, list(map(_difference, differences)), escape)
        parts += [escape(title + "not the training seed."), table]
    return "\n\n".join([*parts, *map(escape, summary["notes"])])


def marked(name: str, is_unfinished: bool) -> str:
    return name + " (unfinished)" * is_unfinished


def _difference(pair: _Summary) -> list[str]:
    def signed(key: str, form: str) -> str:
        values: Any = [] if pair[key] is None else np.atleast_1d(pair[key])
        return " to ".join(format(value, form) for value in values) or "-"

    return [
        pair["agent"],
        *(signed(key, "+.2%") for key in ("solve_rate", "solve_rate_interval")),
        f"{pair['solved_by_both']:,}",
        *(signed(key, "+,.2f") for key in ("mean_length", "mean_length_interval")),
    ]


def _columns(summaries: list[_Summary]) -> _Columns:
    is_unproven = any(summary["mean_best_known"] for summary in summaries)
    return _FIRST | (_UNPROVEN if is_unproven else _PROVEN) | _LAST


def _boards(summary: _Summary, source: str) -> str:
    count = summary["boards"]
    goal = f", for the goal {summary['goal']}" * (summary["goal"] != BLANK_LAST)
    return f"{count:,} board{'s' * (count != 1)} of size {summary['size']} ({source}){goal}"


def _cells(scores: _Summary, columns: _Columns) -> list[str]:
    return [_cell(key, scores[key]) if key in scores else "" for key in columns]


def _cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        return "-".join(_cell(key, end) for end in value).replace("%-", "-")
    if "_rate" in key:
        return _percent(value)
    if key == "mean_seconds":
        return np.format_float_positional(value, 2, fractional=False, trim="-")
    if key == "loops":
        return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
    return f"{value:,.{4 if key.startswith('ratio') else 0 if key == 'mean_nodes' else 2}f}"


def _percent(share: float) -> str:
    """One failure in 181,439 must not read as 100%, nor one success as 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.0001), 0.9999):.2%}"


def _draw(headings: list[str], rows: list[list[str]], escape: Escape) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.MARKDOWN)
    for heading in headings:
        table.add_column(heading, justify="left" if heading == "agent" else "right")
    for label, *cells in rows:
        # As `Text`, since a name may hold [brackets], which are not rich's markup.
        table.add_row(*map(Text, [escape(label).replace("|", r"\|"), *cells]))
    text = io.StringIO()
    Console(file=text, width=1_000_000, color_system=None, force_jupyter=False).print(table)
    return text.getvalue().strip()
