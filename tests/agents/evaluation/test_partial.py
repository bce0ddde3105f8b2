"""An exception or Ctrl-C keeps the boards that were finished, marked as partial."""

import asyncio
import csv
import json
import os
import signal
import threading
from pathlib import Path

import pytest

from slide_agents import compare, evaluate
from slide_agents.cli import main
from slide_agents.evaluation import players, standard_boards
from slide_env import Board, read_boards, solve, write_boards

BOARDS = standard_boards((2, 3))[:6]
pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


class Fails:
    shape = 2, 3

    def __init__(self, after, error=RuntimeError):
        self.after, self.error = after, error

    def solve(self, board, beam_width=1):
        if board == BOARDS[self.after]:
            raise self.error
        return solve(board)

    async def solve_later(self, board):
        return self.solve(board)


def csv_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def assert_marked_everywhere(result):
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["partial"] is result.partial
    legend = [text.get_text() for text in result.plot().legends[0].texts]
    for text in (str(result), repr(result), result._repr_markdown_(), " ".join(legend)):
        assert "(partial)" in text
    result.write_csv("rows.csv")
    assert {row["partial"] for row in csv_rows("rows.csv")} <= {"True"}


@pytest.mark.parametrize("method", ["solve", "solve_later"])
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt, SystemExit])
def test_the_finished_boards_are_kept(error, method):
    with pytest.raises(error) as caught:
        evaluate(solver=getattr(Fails(4, error), method), boards=BOARDS)
    report = caught.value.report
    assert report.rows == evaluate(solver=solve, boards=BOARDS[:4]).rows
    assert (report.summary()["boards"], report.summary()["solve_rate"]) == (4, 1)


@pytest.mark.parametrize("after", [0, 4])
def test_a_partial_report_says_so_in_every_output(after):
    with pytest.raises(RuntimeError) as caught:
        evaluate(Fails(after), BOARDS)
    assert_marked_everywhere(caught.value.report)
    assert f"finished {after} of 6 boards" in caught.value.report.notes[0]
    assert not after or read_boards("rows.csv") == BOARDS[:after]


@pytest.mark.parametrize("kind", ["policy", "heuristic"])
def test_an_interrupted_batch_keeps_its_failures_too(kind):
    boards, calls = standard_boards((2, 3))[:40], iter(range(12))

    def perfect(tiles, masks=None):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        solutions = [solve(Board(row, (2, 3))) for row in tiles]
        return [len(each.moves) if masks is None else each.moves[0] for each in solutions]

    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate(boards=boards, **{kind: perfect})
    report = caught.value.report
    reasons = ["" if row.optimal <= 12 else "interrupted" for row in report.rows]
    assert [row.reason for row in report.rows] == reasons
    assert 0 < report.summary()["solve_rate"] == reasons.count("") / 40 < 1
    assert f"finished {reasons.count('')} of 40 boards" in report.notes[0]
    assert "lower bound" in report.notes[1]
    assert_marked_everywhere(report)


def test_there_is_no_report_before_play_begins():
    with pytest.raises(ValueError, match="no agent") as caught:
        evaluate("nobody")
    assert caught.value.report is None


@pytest.mark.skipif(os.name == "nt", reason="it sends a signal to the main thread")
def test_ctrl_c_does_not_wait_for_an_async_answer():
    async def hangs(board):
        if board == BOARDS[2]:
            await asyncio.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.Event().wait()
        return solve(board)

    with pytest.raises(KeyboardInterrupt) as caught:
        evaluate(solver=hangs, boards=BOARDS)
    assert len(caught.value.report.rows) == 2


def test_a_comparison_keeps_every_finished_board_and_compares_only_whole_reports():
    done = evaluate("manhattan", BOARDS)
    agents = {"best": "optimal", "flaky": ["optimal", Fails(2)], "late": "random", "done": done}
    with pytest.raises(RuntimeError) as caught:
        compare(agents, BOARDS)
    comparison = caught.value.report
    assert [len(report.rows) for report in comparison.reports] == [6, 6, 2, 0, 6]
    assert_marked_everywhere(comparison)
    summary = comparison.summary()
    assert [group["solve_rate"]["mean"] is None for group in summary["groups"]] == [0, 1, 1, 0]
    assert [pair["solve_rate"] is None for pair in summary["differences"]] == [1, 1, 0]


@pytest.mark.parametrize("agents", [["optimal"], ["random", "optimal"]])
def test_the_command_prints_and_writes_what_was_finished(agents, monkeypatch, capsys):
    def interrupted_later(boards, goal):
        if BOARDS[4] in boards:
            raise KeyboardInterrupt
        return list(map(solve, boards))

    monkeypatch.setattr(players, "solve_many", interrupted_later)
    monkeypatch.setattr(players, "_BATCH_BOARDS", 4)
    write_boards("boards.txt", BOARDS)
    assert main(["evaluate", *agents, "--boards", "boards.txt", "--csv", "rows.csv"]) == 130
    assert "optimal (partial)" in capsys.readouterr().out
    assert [row["id"] for row in csv_rows("rows.csv")][-4:] == list("1234")
