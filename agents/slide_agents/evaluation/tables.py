"""Summaries as text tables. They are plain ASCII for any console, and paste into Markdown."""

import io
from typing import Any

_Summary = dict[str, Any]
_HEADINGS = ("solved", "95% interval", "moves", "optimal", "ratio", "optimally", "loops")
_FORMATS = {"mean_length": ".2f", "mean_optimal": ".2f", "ratio": ".4f"}


def report_table(name: str, source: str, summary: _Summary, by_distance: bool) -> str:
    beam = f", beam of {summary['beam_width']:,}" * (summary["beam_width"] > 1)
    title = f"{name}{beam} solved {summary['solved']:,} of {_boards(summary, source)}"
    parts = [(str(part["distance"]), part) for part in summary["by_distance"]] * by_distance
    rows = [[label, f"{s['boards']:,}", *_cells(s)] for label, s in [*parts, ("all", summary)]]
    return "\n\n".join([title, _draw(["distance", "boards", *_HEADINGS], rows), *summary["notes"]])


def comparison_table(source: str, summary: _Summary) -> str:
    rows = []
    for group in summary["groups"]:
        for own in summary["agents"]:
            if own["group"] == group["group"]:
                beam = f" (beam {own['beam_width']:,})" * (own["beam_width"] > 1)
                rows.append([own["agent"] + beam, *_cells(own)])
        if group["runs"] > 1:
            rows.append([f"{group['group']}: mean of {group['runs']}", *_across(group, "mean")])
            rows.append([f"{group['group']}: std", *_across(group, "std")])
    notes = dict.fromkeys(note for own in summary["agents"] for note in own["notes"])
    return "\n\n".join([_boards(summary, source), _draw(["agent", *_HEADINGS], rows), *notes])


def _boards(summary: _Summary, source: str) -> str:
    count = summary["boards"]
    return f"{count:,} board{'s' * (count != 1)} of size {summary['size']} ({source})"


def _cells(scores: _Summary) -> list[str]:
    interval = scores.get("solve_rate_interval")
    return [
        _percent(scores["solve_rate"]),
        "-".join(map(_percent, interval or ())).replace("%-", "-"),
        *(
            "-" if scores[key] is None else f"{scores[key]:{form}}"
            for key, form in _FORMATS.items()
        ),
        _percent(scores["optimal_rate"]),
        f"{scores['loops']:,}" if interval else f"{scores['loops']:,.1f}",
    ]


def _across(group: _Summary, statistic: str) -> list[str]:
    return _cells({key: each[statistic] for key, each in group.items() if isinstance(each, dict)})


def _percent(share: float | None) -> str:
    """One failure in 181,439 must not read as 100%, nor one success as 0%."""
    if share is None:
        return "-"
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
