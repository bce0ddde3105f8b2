"""Summaries as text tables. They are plain ASCII for any console, and paste into Markdown."""

import io
from typing import Any

import numpy as np

from slide_env.rules import BLANK_LAST

_Summary = dict[str, Any]
_Columns = dict[str, str]
"""From a summary's key to its heading."""

_FIRST = {"solve_rate": "solved", "solve_rate_interval": "95% interval", "mean_length": "moves"}
_PROVEN = {"mean_optimal": "optimal", "ratio": "ratio", "optimal_rate": "optimally"}
_UNPROVEN = {"mean_best_known": "best known", "ratio_to_best_known": "ratio to best known"}
_LAST = {"loops": "loops", "mean_nodes": "nodes/board", "mean_seconds": "s/board"}


def report_table(name: str, source: str, summary: _Summary, by_distance: bool) -> str:
    beam = f", beam of {summary['beam_width']:,}" * (summary["beam_width"] > 1)
    title = f"{name}{beam} solved {summary['solved']:,} of {_boards(summary, source)}"
    parts = [(str(part["distance"]), part) for part in summary["by_distance"]] * by_distance
    parts, columns = [*parts, ("all", summary)], _columns([summary])
    rows = [[label, f"{part['boards']:,}", *_cells(part, columns)] for label, part in parts]
    table = _draw(["distance", "boards", *columns.values()], rows)
    return "\n\n".join([title, table, *summary["notes"]])


def comparison_table(source: str, summary: _Summary) -> str:
    rows, columns = [], _columns(summary["agents"])
    for group in summary["groups"]:
        for own in summary["agents"]:
            if own["group"] == group["group"]:
                beam = f" (beam {own['beam_width']:,})" * (own["beam_width"] > 1)
                rows.append([own["agent"] + beam, *_cells(own, columns)])
        labels = {"mean": f"mean of {group['runs']}", "std": "std"} if group["runs"] > 1 else {}
        for statistic, label in labels.items():
            across = {key: group[key][statistic] for key in columns if key in group}
            rows.append([f"{group['group']}: {label}", *_cells(across, columns)])
    notes = dict.fromkeys(note for own in summary["agents"] for note in own["notes"])
    table = _draw(["agent", *columns.values()], rows)
    return "\n\n".join([_boards(summary, source), table, *notes])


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
    if key == "solve_rate_interval":
        return "-".join(map(_percent, value)).replace("%-", "-")
    if key.endswith("_rate"):
        return _percent(value)
    if key == "mean_seconds":
        return np.format_float_positional(value, 2, fractional=False, trim="-")
    if key == "loops":
        return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
    return f"{value:,.{4 if key.startswith('ratio') else 0 if key == 'mean_nodes' else 2}f}"


def _percent(share: float) -> str:
    """One failure in 181,439 must not read as 100%, nor one success as 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.0001), 0.9999):.2%}"


def _draw(headings: list[str], rows: list[list[str]]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.MARKDOWN)
    for heading in headings:
        table.add_column(heading, justify="left" if heading == "agent" else "right")
    for row in rows:
        table.add_row(*map(Text, row))  # a name may hold [brackets], which are not markup
    text = io.StringIO()
    Console(file=text, width=1000, color_system=None, force_jupyter=False).print(table)
    return text.getvalue().strip()
