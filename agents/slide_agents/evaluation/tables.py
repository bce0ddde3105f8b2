"""Summaries as text tables, for any console or for a notebook."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slide_agents.protocol.conditions import WAYS, ways_of
from slide_env.rules import BLANK_LAST

Escape = Callable[[object], str]  # keeps a name from being read as anything but text
Summary = dict[str, Any]  # from `Report.details`
COLUMNS = {  # for each key of a summary, its heading and its format
    "solve_rate": ("solved", "%"),
    "solve_rate_interval": ("95% interval", "%"),
    "mean_length": ("moves", ",.2f"),
    "best_of": ("best of", ",.2f"),
    "mean_optimal": ("optimal", ",.2f"),
    "ratio": ("ratio", ",.4f"),
    "optimal_rate": ("optimally", "%"),
    "mean_best_known": ("best known", ",.2f"),
    "ratio_to_best_known": ("ratio to best known", ",.4f"),
    "loops": ("loops", "count"),
    "unreadable": ("unreadable", "count"),
    "invalid_move": ("invalid move", "count"),
    "not_solved": ("not solved", "count"),
    "mean_nodes": ("nodes/board", ",.0f"),
    "mean_seconds": ("s/board", "seconds"),
}
_PROVEN = ("mean_optimal", "ratio", "optimal_rate")
_UNPROVEN = ("mean_best_known", "ratio_to_best_known")
_FAILURES = ("unreadable", "invalid_move", "not_solved")
_OVER_SEEDS = {"mean": "mean of {}", "std": "std", "interval": "95% over seeds"}


def label(name: str, *runs: Summary) -> str:
    """The name of a report or a group, with how its runs all played, and any that fell short."""
    marks = [mark for mark in ("unfinished", "partial") if any(run[mark] for run in runs)]
    for key, value in ways_of(runs[0]).items():
        marks += [WAYS[key].format(value)] if all(run[key] == value for run in runs) else []
    return " ".join([name, *(f"({mark})" for mark in marks)])


def attributed(lines_by_name: list[tuple[str, list[str]]]) -> list[str]:
    """Each line once. One that does not hold for every agent starts with their names."""
    about: dict[str, list[str]] = {}
    for name, lines in lines_by_name:
        for line in lines:
            about.setdefault(line, []).append(name)
    count = len(lines_by_name)
    return [
        line if len(who) == count else f"{', '.join(who)}: {line}" for line, who in about.items()
    ]


def report_table(summary: Summary, by_distance: bool, escape: Escape) -> str:
    keys, samples = keys_of([summary]), summary["samples"]
    ks = _ks(samples)
    rows = [["distance", "boards", *(COLUMNS[key][0] for key in keys), *(f"pass@{k}" for k in ks)]]
    for part in [*summary["by_distance"], summary] if by_distance else [summary]:
        rows.append([str(part.get("distance", "all")), f"{part['boards']:,}", *_cells(part, keys)])
        rows[-1] += _passes(part, ks)
    title = f"{player(summary)} solved {summary['solved']:,} of "
    title += f"{summary['attempts']:,} attempts at " if samples > 1 else ""
    title = ". ".join([title + _boards(summary), *reach(summary)])
    top = map(escape, [title, *_env_line(summary)])
    return "\n\n".join([*top, draw(rows, escape), *map(escape, summary["notes"])])


def comparison_table(summary: Summary, escape: Escape) -> str:
    agents, keys = summary["agents"], keys_of(summary["agents"])
    rows = [["agent", *(COLUMNS[key][0].replace("interval", "over boards") for key in keys)]]
    ks = _ks(max(own["samples"] for own in agents))
    rows[0] += [f"pass@{k}" for k in ks]
    for group in summary["groups"]:
        members = [own for own in agents if own["group"] == group["group"]]
        rows += [[player(own), *_cells(own, keys), *_passes(own, ks)] for own in members]
        for statistic, text in _OVER_SEEDS.items() if group["runs"] > 1 else ():
            name = f"{label(group['group'], group)}: {text.format(group['runs'])}"
            rows.append([name, *_cells({k: group[k][statistic] for k in keys if k in group}, keys)])
            rows[-1] += [""] * len(ks)
    shallow = attributed([(own["agent"], reach(own)) for own in agents])
    parts = [escape(". ".join([_boards(agents[0] | summary), *shallow])), draw(rows, escape)]
    parts += map(escape, attributed([(own["agent"], _env_line(own)) for own in agents]))
    if differences := summary["differences"]:
        headings = ["solved", "95% interval", "solved by both", "moves", "95% interval"]
        rows = [["agent", *headings, "intervals over"], *map(_difference, differences)]
        title = f"Each minus {differences[0]['minus']}. An interval over boards does not cover"
        parts += [escape(f"{title} the training seed."), draw(rows, escape)]
    if settings := summary["settings"]:
        rows = [["setting", *next(iter(settings.values()))]]
        rows += [[name, *map(_values, by_group.values())] for name, by_group in settings.items()]
        parts += ["The runs differ in these settings.", draw(rows, escape, all_text=True)]
    return "\n\n".join([*parts, *map(escape, summary["notes"])])


def player(summary: Summary) -> str:
    return label(summary["agent"], summary)


def _ks(samples: int) -> list[int]:
    """With several samples: pass@2, pass@4, ... and the last. pass@1 is the solve rate."""
    return sorted({min(2**power, samples) for power in range(1, samples.bit_length() + 1)} - {1})


def _passes(figures: Summary, ks: list[int]) -> list[str]:
    return [cell(figures.get("pass_at_k", {}).get(k), "%") for k in ks]


def _values(values: list[Any]) -> str:
    """A group's values of one setting."""
    shown = [round(value, 10) if isinstance(value, float) else value for value in values]
    return " or ".join("-" if value is None else str(value) for value in shown)


def _boards(summary: Summary) -> str:
    count = "1 board" if summary["boards"] == 1 else f"{summary['boards']:,} boards"
    text = f"{count} of size {summary['size']} ({summary['source']})"
    return text if summary["goal"] == BLANK_LAST else f"{text}, for the goal {summary['goal']}"


def reach(summary: Summary) -> list[str]:
    """How far from the goal training went. Shallow starts alone leave no distance unseen."""
    if limit := summary["max_distance"]:
        return [f"Trained only within {limit} moves of the goal"]
    said = f"Trained from shallow scrambles, of {summary['shallow']} moves"
    return [f"{said}, but free to wander deeper"] if summary["shallow"] else []


def _env_line(summary: Summary) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in summary["env"].items())
    return [f"Played with {settings}."] if settings else []


def keys_of(summaries: list[Summary]) -> list[str]:
    hidden = _PROVEN if any(summary["mean_best_known"] for summary in summaries) else _UNPROVEN
    kinds = {summary["is_solver"] for summary in summaries}
    unused = [*(() if True in kinds else _FAILURES), *(() if False in kinds else ["loops"])]
    unused += [] if any(summary["samples"] > 1 for summary in summaries) else ["best_of"]
    return [key for key in COLUMNS if key not in (*hidden, *unused)]


def _difference(pair: Summary) -> list[str]:
    rate = [cell(pair[key], "+.2%") for key in ("solve_rate", "solve_rate_interval")]
    moves = [cell(pair[key], "+,.2f") for key in ("mean_length", "mean_length_interval")]
    return [pair["agent"], *rate, f"{pair['solved_by_both']:,}", *moves, pair["intervals_over"]]


def _cells(figures: Summary, keys: list[str]) -> list[str]:
    return [cell(figures[key], COLUMNS[key][1]) if key in figures else "" for key in keys]


def cell(value: Any, form: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, list):
        low, high = (cell(end, form) for end in value)
        return f"{low} to {high}" if form[0] == "+" else f"{low.removesuffix('%')}-{high}"
    if form == "%":  # one failure in 181,439 must not read as 100%, nor one success as 0%
        return f"{value:.0%}" if value in (0, 1) else f"{np.clip(value, 0.0001, 0.9999):.2%}"
    if form == "seconds":
        return np.format_float_positional(value, 2, fractional=False, trim="-")
    return f"{round(value, 1):,}" if form == "count" else format(value, form)


def draw(rows: list[list[str]], escape: Escape, all_text: bool = False) -> str:
    """A Markdown table. The first row has the headings, and the first column the users' text."""
    texts = len(rows[0]) if all_text else 1
    rows = [
        [escape(text).replace("|", r"\|") for text in row[:texts]] + row[texts:] for row in rows
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    padded = [[name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows]
    heading, *lines = (f"| {' | '.join(cells)} |" for cells in padded)
    rule = "|".join("-" * (width + 2) for width in (first, *widths))
    return "\n".join([heading, f"|{rule}|", *lines])
