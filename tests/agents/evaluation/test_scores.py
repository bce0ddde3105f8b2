"""The figures, on boards and answers that can be checked by eye."""

import csv
import json

import pytest
from reference import reference_file

from slide_agents import evaluate
from slide_env import Board, Solution, scramble, solve, write_boards
from slide_env.goals import other_goal
from slide_env.notation import read_listing

# Each board, its distance, and what our made-up solver answers.
CASES = [
    ("1 2 3/4 5 6/7 0 8", 1, "L"),
    ("1 2 3/4 5 0/7 8 6", 1, "DUU"),
    ("1 2 3/4 0 6/7 5 8", 2, "UL"),
    ("1 2 3/4 5 6/0 7 8", 2, "L"),  # stops short
    ("0 1 3/4 2 5/7 8 6", 4, "DLULU"),  # would solve it, but for the invalid first move
]
ANSWERS = {Board.parse(text): moves for text, _, moves in CASES}


def boaster(board):
    return Solution(ANSWERS[board], solved=True, optimal=True, nodes=10)


@pytest.fixture(scope="module")
def report():
    return evaluate(solver=boaster, boards=[text for text, _, _ in CASES])


def test_the_summary(report):
    summary = json.loads(json.dumps(report.summary(), allow_nan=False))
    by_distance = summary.pop("by_distance")
    assert summary == {
        "size": "3x3",
        "goal": "blank-last",
        "env": {},
        "beam_width": 1,
        "shallow": None,
        "max_distance": None,
        "partial": False,
        "samples": 1,
        "boards": 5,
        "attempts": 5,
        "pass_at_k": {"1": 0.6},
        "best_of": 2,
        "temperature": 0,
        "unreadable": 0,
        "invalid_move": 1,
        "not_solved": 1,
        "solved": 3,
        "solve_rate": 0.6,
        "solve_rate_interval": pytest.approx([0.2307, 0.8824], abs=1e-4),
        "mean_length": 2,
        "mean_optimal": pytest.approx(4 / 3),
        "ratio": 1.5,
        "solved_optimally": 2,
        "optimal_rate": 0.4,
        "loops": 0,
        "mean_nodes": 10,
        "mean_best_known": None,
        "ratio_to_best_known": None,
        "notes": [],
    }
    assert [(s["distance"], s["boards"], s["solved"], s["ratio"]) for s in by_distance] == [
        (1, 2, 2, 2),
        (2, 2, 1, 1),
        (4, 1, 0, None),
    ]


def test_the_rows(report):
    assert [(row.board, row.optimal, row.moves) for row in report.rows] == [
        (Board.parse(text), distance, moves) for text, distance, moves in CASES
    ]
    assert [row.length for row in report.rows] == [1, 3, 2, None, None]


def test_the_table(report):
    lines = str(report).encode("ascii").decode().splitlines()
    assert lines[0] == "boaster solved 3 of 5 boards of size 3x3 (given)"
    last = [cell.strip() for cell in lines[-1].strip("|").split("|")]
    assert last[:5] == ["all", "5", "60.00%", "23.07-88.24%", "2.00"]
    assert last[5:-1] == ["1.33", "1.5000", "40.00%", "0", "1", "1", "10"]
    assert len(lines) - len(report.table(by_distance=False).splitlines()) == 3


def test_the_csv_is_also_a_file_of_boards(report, tmp_path):
    path = tmp_path / "rows.csv"
    report.write_csv(path)
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["length"] for row in rows] == ["1", "3", "2", "", ""]
    listing = read_listing(path, goal="blank-last")
    assert (listing.boards, listing.lengths) == (list(ANSWERS), [1, 1, 2, 2, 4])


def test_the_plot(report, tmp_path):
    figure = report.plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 1], [2, 0.5], [4, 0]]
    with pytest.raises(ValueError, match=r"file type must be one of .*'\.png'"):
        report.plot(tmp_path / "plot.doc")


def test_the_interval_at_its_ends():
    none = evaluate(solver=lambda board: None, boards=["1 2/0 3"] * 10).summary()
    assert none["solve_rate_interval"] == [0, pytest.approx(0.2775, abs=1e-4)]
    every = evaluate("optimal").summary()
    assert every["solve_rate_interval"] == [pytest.approx(0.99617, abs=1e-5), 1]


@pytest.mark.parametrize("column", ["length", "moves", "cost", "optimal"])
def test_only_a_column_that_says_so_is_the_optimum(column, tmp_path):
    (tmp_path / "own.csv").write_text(f"board,{column}\n1 2 3/4 5 6/7 0 8,3\n")
    given = {"solver": lambda board: "LRL", "boards": tmp_path / "own.csv", "goal": "blank-last"}
    if column == "optimal":
        with pytest.raises(ValueError, match="optimal length, which is 1"):
            evaluate(**given)
    else:
        assert evaluate(**given).summary()["ratio"] == 3


def test_all_boards_match_the_published_counts():
    counts = json.loads(reference_file("depth_counts.json").read_text())
    counts = counts["boards"]["2x3"]["counts"]
    summary = evaluate("optimal", "all", size=(2, 3)).summary()
    assert [part["boards"] for part in summary["by_distance"]] == counts[1:]


def test_unknown_lengths_are_null(tmp_path):
    walks = dict(scramble(6, 5000, seed) for seed in (1, 2))
    path = tmp_path / "boards.txt"

    def retrace(board):
        return [move.opposite for move in reversed(walks[board])]

    write_boards(path, walks, [5000, None])
    report = evaluate(solver=retrace, boards=path)
    summary = report.summary()
    assert (summary["solved"], summary["mean_length"]) == (2, 5000)
    assert summary["ratio"] is summary["mean_optimal"] is summary["optimal_rate"] is None
    assert [part["ratio"] for part in summary["by_distance"]] == [1]
    assert "unknown for 1 of the boards" in str(report)


def test_with_no_distances_the_plot_is_by_length():
    axes = evaluate("manhattan", size=6).plot().axes
    assert [one.get_xlabel() for one in axes] == ["Moves"]


def test_a_files_lengths_are_used_once_its_goal_is_named(tmp_path):
    path = tmp_path / "boards.txt"
    path.write_text("a 1 2 3 4 0 6 7 5 8 6\n")  # truly 2
    unnamed = evaluate("optimal", path)
    assert (unnamed.rows[0].id, unnamed.rows[0].optimal) == ("a", 2)
    assert "--goal" in unnamed.notes[0]
    with pytest.raises(ValueError, match=r"line 1: .* optimal length, which is 2:"):
        evaluate(solver=lambda _: "LRLRUL", boards=path, goal="blank-last")


@pytest.mark.parametrize("size", [(2, 3), 3, 4, 6])
@pytest.mark.parametrize("error", [2, 60])
def test_a_stated_length_is_checked_where_that_is_cheap(tmp_path, size, error):
    board = scramble(size, 12, 0)[0]
    true = len(solve(board).moves)
    write_boards(tmp_path / "b.txt", [board, board], [true, true + error])
    with pytest.raises(ValueError, match=rf"line 3: .* optimal length, which is {true}:"):
        evaluate("random", tmp_path / "b.txt")


def test_a_length_that_is_too_deep_to_check_is_believed_until_it_is_beaten(tmp_path):
    board, moves = scramble(6, 300, 0)
    write_boards(tmp_path / "b.txt", [board], [302])
    report = evaluate(
        solver=lambda _: [move.opposite for move in moves[::-1]], boards=tmp_path / "b.txt"
    )
    assert report.rows[0].optimal == 302
    assert "beat the file's length on 1" in report.notes[0]


def test_a_blank_first_file(tmp_path):
    board = scramble((2, 4), 30, 0)[0]
    path = tmp_path / "boards.txt"
    path.write_text(str(other_goal(board)))
    with pytest.raises(ValueError, match=r'line 1: .* solvable under the goal "blank-first"'):
        evaluate("optimal", path)
    [row] = evaluate("optimal", path, goal="blank-first").rows
    assert (row.board, row.length) == (other_goal(board), len(solve(board).moves))


@pytest.mark.parametrize("length", [0, 3, 10**19])
def test_an_impossible_length_is_refused(tmp_path, length):
    path = tmp_path / "boards.txt"
    path.write_text(f"1 1 2 3 4 5 6 7 0 8 1\n2 1 2 3 4 0 6 7 5 8 {length}\n")
    with pytest.raises(ValueError, match=r"line 2: .* cannot be this board's optimal length"):
        evaluate("random", path, goal="blank-last")


def test_a_file_of_mixed_sizes_is_refused(tmp_path):
    path = tmp_path / "boards.txt"
    path.write_text("1 2 3/4 0 6/7 5 8\n1 2/3 0\n")
    with pytest.raises(ValueError, match=r"line 2: this board is 2x2, .* each size by itself"):
        evaluate("manhattan", path)


def test_a_solved_board_keeps_its_place():
    report = evaluate("manhattan", ["1 2 3/4 0 5", "1 2 3/4 5 0", "1 2 3/0 4 5"])
    assert [row.moves for row in report.rows] == ["L", "", "LL"]
    assert report.summary()["ratio"] == 1
    assert evaluate("random", [Board.goal(3)]).summary()["ratio"] is None
