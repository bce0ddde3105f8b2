"""What makes a search comparable with papers: nodes, seconds, and the best known lengths."""

import copy

import numpy as np
import pytest

from slide_agents import compare, evaluate
from slide_agents.evaluation import plot_nodes, standard_boards
from slide_agents.protocol import standard
from slide_env import Solution, rules

BOARDS = standard_boards(3)[:40]
KNOWN = dict(
    zip(standard_boards(5), standard.best_known_file((5, 5)).read_text().split(), strict=True)
)


def manhattan(tiles):
    return rules.manhattan(tiles, (3, 3))


def rows_of(table):
    lines = [line.strip("|").split("|") for line in table.splitlines() if line.startswith("| ")]
    headings, *rows = ([cell.strip() for cell in line] for line in lines)
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def widths():
    return [evaluate(heuristic=manhattan, boards=BOARDS, beam_width=w) for w in (64, 1, 8)]


def test_tables_show_nodes_and_seconds_a_board(widths):
    wide = widths[0]
    wide.seconds = 50.0
    nodes = sum(row.nodes for row in wide.rows) / 40
    first, *_, last = rows_of(wide.table())
    assert (last["nodes/board"], last["s/board"]) == (f"{nodes:,.0f}", "1.2")
    assert first["s/board"] == ""
    again = copy.copy(wide)
    again.seconds = 0.002
    rows = rows_of(compare({"both": [wide, again]}).table())
    assert [row["s/board"] for row in rows] == ["1.2", "0.00005", "0.63", "0.88", "0-8.6"]


def test_every_best_known_length_has_a_solution_to_show():
    report = evaluate(solver=KNOWN.get, size=5)
    summary = report.summary()
    assert (summary["solved"], summary["ratio_to_best_known"]) == (1000, 1)
    assert (summary["ratio"], summary["mean_optimal"], summary["optimal_rate"]) == (None,) * 3
    assert {row.optimal for row in report.rows} == {None}


@pytest.mark.parametrize("side", [6, 7, 8, 10])
def test_larger_sets_have_best_known_solutions_for_their_first_boards(side):
    boards, solutions = standard_boards(side), standard.best_known_file((side, side)).read_text()
    known = dict(zip(boards[:100], solutions.split(), strict=True))
    summary = evaluate(solver=known.get, boards=boards[101::-1]).summary()
    assert (summary["solved"], summary["ratio_to_best_known"], summary["ratio"]) == (100, 1, None)
    assert "It covers 100 of the boards." in " ".join(summary["notes"])


def test_the_best_known_is_never_called_optimal():
    def dawdle(board):
        if board.tiles[0] % 2:
            return None
        first = Solution(KNOWN[board]).moves[0]
        return str(Solution([first, first.opposite])) + KNOWN[board]

    report = evaluate(solver=dawdle, size=5)
    best = np.mean([len(moves) for board, moves in KNOWN.items() if board.tiles[0] % 2 == 0])
    for table in (report.table(), compare([report]).table()):
        [row] = rows_of(table)
        assert not any("optimal" in heading for heading in row)
        assert row["best known"] == f"{best:.2f}"
        assert row["ratio to best known"] == f"{(best + 2) / best:.4f}"
        assert "not proven optimal" in table
    assert evaluate("manhattan", size=4).summary()["ratio_to_best_known"] is None


def test_the_plot_has_a_point_for_each_report_in_order_of_nodes(widths, tmp_path):
    marks = {"a paper": (45_000, 1.004)}
    figure = plot_nodes({"_$mine$": widths}, tmp_path / "new" / "p.png", marks=marks)
    [axes] = figure.axes
    summaries = [widths[index].summary() for index in (1, 2, 0)]
    expected = [(each["mean_nodes"], each["ratio"] - 1) for each in summaries]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), expected)
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), [(45_000, 0.004)])
    texts = [text.get_text() for text in (*axes.texts, *figure.legends[0].texts)]
    assert f"{summaries[0]['solve_rate']:.1%} solved" in texts
    assert texts[-2:] == ["a paper", r"_\$mine\$"]
    assert "on other boards" in figure.get_suptitle()
    assert (tmp_path / "new" / "p.png").read_bytes().startswith(b"\x89PNG")


def test_the_legend_says_why_a_report_has_no_point(widths):
    lost = evaluate(solver=lambda board: None, boards=BOARDS)
    [text] = plot_nodes({"a": [lost, *widths]}).legends[0].texts
    assert text.get_text() == "a (1 not drawn: no board solved)"


def test_what_cannot_be_plotted_is_named(widths):
    other = evaluate(heuristic=manhattan, boards=BOARDS[:5], beam_width=8)
    uncounted = evaluate(solver=KNOWN.get, size=5)
    for curves, named in [
        (widths, "curves must be"),
        ({"a": widths[0]}, "curves must be"),
        ({"a": widths, "b": [other]}, "report of b is on other boards"),
        ({"a": [uncounted]}, "a cannot be plotted"),
    ]:
        with pytest.raises(ValueError, match=named):
            plot_nodes(curves)
    with pytest.raises(ValueError, match="the nodes of x"):
        plot_nodes({"a": widths}, marks={"x": (0, 1.1)})
