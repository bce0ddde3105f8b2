"""A comparison as a table for a paper, with a row for each group: LaTeX, Markdown or CSV."""

import csv
import io
import os
from itertools import chain
from typing import Any

from slide_agents.evaluation import tables
from slide_agents.evaluation.estimates import t_factor
from slide_agents.evaluation.tables import COLUMNS, Summary, cell, draw, keys_of, player
from slide_agents.files.outputs import write_output
from slide_agents.protocol.conditions import Conditions
from slide_env._utils.checks import one_of
from slide_env._utils.escaping import for_latex, for_markdown, for_spreadsheet
from slide_env._utils.files import as_path

_FIGURES = ("solve_rate", "mean_length", "ratio", "ratio_to_best_known", "optimal_rate")
_Group = tuple[str, int, dict[str, Any]]  # its name, its number of runs, and each figure's spread


def table_format(path: str | os.PathLike[str]) -> str:
    return one_of("the table's file type", as_path(path).suffix.lower(), list(_WRITERS))


def write_table(summary: Summary, conditions: Conditions, path: str | os.PathLike[str]) -> None:
    keys = [key for key in keys_of(summary["agents"]) if key in _FIGURES]
    first_runs = {agent["group"]: agent for agent in reversed(summary["agents"])}
    groups = []
    for group in summary["groups"]:
        name = player(first_runs[group["group"]] | group | {"agent": group["group"]})
        groups.append((name, group["runs"], {key: group[key] for key in keys}))
    boards = f"{conditions.boards} ({conditions.source}), for the goal {summary['goal']}"
    reach = [(name, tables.reach(agent)) for name, agent in reversed(first_runs.items())]
    footer = [boards, *tables.attributed(reach)]
    write_output(path, _WRITERS[table_format(path)](groups, footer).encode())


def _rows(groups: list[_Group], with_margin: str) -> list[list[str]]:
    """Each figure is its mean. Over several seeds, it has the margin of its interval too."""
    rows = [["agent", "seeds", *(COLUMNS[key][0] for key in groups[0][2])]]
    for name, runs, spreads in groups:
        rows.append([name, str(runs)])
        for key, spread in spreads.items():
            text = cell(spread["mean"], form := COLUMNS[key][1])
            if spread["std"] is not None:
                margin = t_factor(runs - 1) * spread["std"] / runs**0.5  # not cut off, as at 100%
                text = with_margin.format(text, format(margin, ".2%" if form == "%" else form))
            rows[-1].append(text)
    return rows


def _markdown(groups: list[_Group], footer: list[str]) -> str:
    table = draw(_rows(groups, "{} \u00b1 {}"), for_markdown)
    return "\n\n".join([table, *map(for_markdown, footer)]) + "\n"


def _latex(groups: list[_Group], footer: list[str]) -> str:
    rows = _rows(groups, r"{} {{\scriptsize$\pm${}}}")
    heading, *lines = (
        " & ".join([for_latex(name), *(each.replace("%", r"\%") for each in cells)]) + r" \\"
        for name, *cells in rows
    )
    top = r"% Needs \usepackage{booktabs}. Each cell is a mean and its 95% interval over seeds."
    begin = r"\begin{tabular}{l" + "r" * (len(rows[0]) - 1) + "}"
    body = [r"\toprule", heading, r"\midrule", *lines, r"\bottomrule"]
    for line in map(for_latex, footer):
        body.append(rf"\multicolumn{{{len(rows[0])}}}{{l}}{{\scriptsize {line}}} \\")
    return "\n".join([top, begin, *body, r"\end{tabular}", ""])


def _csv(groups: list[_Group], footer: list[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    keys = [key + end for key in groups[0][2] for end in ("", "_low", "_high")]
    writer.writerow(["agent", "seeds", *keys, "boards"])
    for name, runs, spreads in groups:
        figures = [[one["mean"], *(one["interval"] or [None, None])] for one in spreads.values()]
        writer.writerow([for_spreadsheet(name), runs, *chain(*figures), ". ".join(footer)])
    return text.getvalue()


_WRITERS = {".tex": _latex, ".md": _markdown, ".csv": _csv}
