"""A solver that is slow and paid for: samples, concurrency, kept replies and kinds of failure."""

import asyncio
import json
import signal
import threading
import time
from collections import Counter
from functools import partial
from itertools import combinations, count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_agents import compare, evaluate
from slide_agents.evaluation.estimates import pass_at_k
from slide_env import Board, Solution, sample_boards, solve
from slide_env.notation import one_line

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
BOARDS = sample_boards(3, 4, distance=(3, 6), seed=0)
KEPT = {"replies": "replies.jsonl", "name": "model"}


def right(board):
    return f"<answer>{solve(board)}</answer>"


def never_asked(board):
    raise AssertionError


def lines():
    return list(map(json.loads, Path("replies.jsonl").read_bytes().splitlines()))


@given(st.integers(1, 7).flatmap(lambda n: st.lists(st.tuples(*[st.booleans()] * n), min_size=1)))
def test_pass_at_k_is_the_share_of_subsets_that_hold_a_success(boards):
    samples = len(boards[0])
    expected = {
        k: np.mean([any(subset) for board in boards for subset in combinations(board, k)])
        for k in range(1, samples + 1)
    }
    assert pass_at_k(np.sum(boards, axis=1), samples) == pytest.approx(expected)


def test_samples_give_pass_at_k_and_do_not_narrow_the_interval():
    calls = Counter()

    def ask(board):  # it is right 0, 1, 2 and 3 times in 4
        calls[board] += 1
        return right(board) if calls[board] <= BOARDS.index(board) else "no idea"

    report = evaluate(solver=ask, boards=BOARDS, samples=4)
    summary = report.summary()
    assert summary["pass_at_k"] == pytest.approx({1: 6 / 16, 2: 14 / 24, 3: 11 / 16, 4: 3 / 4})
    assert [summary[key] for key in ("boards", "attempts", "solved")] == [4, 16, 6]
    assert [row.board for row in report.rows] == [board for board in BOARDS for _ in range(4)]
    assert "solved 6 of 16 attempts at 4 boards" in str(report)
    assert "58.33% |" in str(report).split("| all")[1]

    once, often = (evaluate(solver=right, boards=BOARDS, samples=n) for n in (1, 5))
    assert once.summary()["solve_rate_interval"] == often.summary()["solve_rate_interval"]
    gap = compare({"once": once, "ask": report}).difference("ask", "once")
    assert (gap["solve_rate"], gap["solved_by_both"], gap["mean_length"]) == (-10 / 16, 3, 0)


def test_failures_are_counted_by_kind():
    board = Board.parse("1 2 3/4 5 6/0 7 8")
    answers = iter(["L L", "hello", 7, "U", "L L L", "R", "L", None, "move 1 is invalid"])
    report = evaluate(solver=lambda _: next(answers), boards=[board], samples=9)
    counts = [
        report.summary()[key] for key in ("solved", "unreadable", "invalid_move", "not_solved")
    ]
    assert counts == [1, 3, 3, 2]
    assert "| unreadable | invalid move | not solved |" in str(report)
    assert "unreadable" not in str(evaluate("manhattan", [board]))


@pytest.mark.parametrize(
    ("span", "rows"),
    [
        ((1, 12), [str(n) for n in range(1, 13)]),
        ((2, 15), ["2", "3-4", "5-6", "7-8", "9-10", "11-12", "13-14", "15"]),
        ((1, 28), ["1-5", "6-10", "11-15", "16-20", "21-25", "26-28"]),
    ],
)
def test_the_table_bins_a_long_range_and_the_summary_does_not(span, rows):
    report = evaluate("manhattan", distance=span)
    table = [line.split("|") for line in str(report).splitlines() if line.startswith("| ")][1:-1]
    assert [cells[1].strip() for cells in table] == rows
    assert sum(int(cells[2]) for cells in table) == report.summary()["boards"]
    assert len(report.summary()["by_distance"]) == span[1] - span[0] + 1


@pytest.mark.parametrize("is_async", [False, True])
def test_just_so_many_calls_run_at_once(is_async):
    meeting, gathering, inside, most = threading.Barrier(4), asyncio.Barrier(4), [], []

    def plain(board):
        inside.append(board)
        meeting.wait(20)
        most.append(len(inside))
        meeting.wait(20)
        inside.pop()
        return right(board)

    async def awaitable(board):  # the barrier works in only one loop
        inside.append(board)
        await asyncio.wait_for(gathering.wait(), 20)
        most.append(len(inside))
        inside.pop()
        return right(board)

    for _ in range(2):
        ask = awaitable if is_async else plain
        report = evaluate(solver=ask, boards=BOARDS, samples=3, concurrency=4)
        assert (report.summary()["optimal_rate"], max(most)) == (1, 4)


def test_a_second_call_asks_only_for_what_the_file_lacks():
    numbers = count()

    def ask(board):
        return f"Try {next(numbers)}: \u4e0a\u2028\ud800\n{right(board)}"

    def run(solver, samples, **more):
        return evaluate(solver=solver, boards=BOARDS, samples=samples, **KEPT, **more)

    first = run(ask, 2, concurrency=3)
    assert run(never_asked, 2).summary() == first.summary()
    assert run(never_asked, 1).summary()["attempts"] == 4
    assert run(ask, 3).summary()["solved"] == next(numbers) == len(lines()) == 12
    assert lines()[-1]["reply"] == f"Try 11: \u4e0a\u2028\ud800\n{right(BOARDS[-1])}"
    with pytest.raises(AssertionError):  # the replies were for another goal
        run(never_asked, 1, goal="1 2 3/4 5 6/7 0 8")


def solved_by(solver, name):
    return evaluate(solver=solver, boards=BOARDS, **KEPT | {"name": name}).summary()["solved"]


def test_a_reply_is_used_again_only_under_its_own_name():
    assert (solved_by(right, "a"), solved_by(lambda _: "No idea.", "b")) == (4, 0)
    assert (solved_by(never_asked, "a"), solved_by(never_asked, "b")) == (4, 0)
    with pytest.raises(ValueError, match="replies must come with name="):
        solved_by(never_asked, None)


def test_a_file_of_an_earlier_release_takes_the_first_name_that_opens_it():
    old = [{"board": one_line(b), "goal": "blank-last", "reply": right(b)} for b in BOARDS]
    Path("replies.jsonl").write_text("\n".join(map(json.dumps, old)))
    assert (solved_by(never_asked, "a"), solved_by(lambda _: "No idea.", "b")) == (4, 0)
    assert lines()[:4] == [record | {"name": "a"} for record in old]


class Response:
    text = property(lambda self: "<answer>L L</answer>")
    content = property(lambda self: self.text)


@pytest.mark.parametrize(
    "answer",
    [
        None,
        object(),
        [2, 2],
        np.array([2, 0]),
        Solution("LL", nodes=9),
        Solution("L", solved=False),
        [{"role": "assistant", "content": "L L"}],
        SimpleNamespace(role="assistant", content=None),
        Response(),
    ],
    ids=lambda answer: type(answer).__name__,
)
def test_any_kind_of_answer_scores_the_same_from_the_file(answer):
    boards = [Board.parse("1 2 3/4 5 6/0 7 8")]
    plain = evaluate(solver=lambda _: answer, boards=boards)
    for solver in (lambda _: answer, never_asked):
        assert evaluate(solver=solver, boards=boards, **KEPT).rows == plain.rows
    assert not isinstance(answer, Response) or lines()[0]["reply"]["content"] == answer.content


@pytest.mark.parametrize("stop", [ConnectionError, KeyboardInterrupt])
def test_the_calls_that_have_begun_are_kept_after_an_error(stop):
    meeting = threading.Barrier(3)

    def ask(board):
        meeting.wait(20)
        if board == BOARDS[0] and stop is KeyboardInterrupt:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        elif board == BOARDS[0]:
            raise stop
        time.sleep(0.2)
        return right(board)

    with pytest.raises(stop) as caught:
        evaluate(solver=ask, boards=BOARDS[:3], concurrency=3, **KEPT)
    assert len(lines()) == len(caught.value.report.rows) == 2 + (stop is KeyboardInterrupt)


@pytest.mark.parametrize("kept", [3, 40])
def test_a_line_that_was_cut_short_costs_only_its_own_reply(kept, capsys):
    run, asked = partial(evaluate, boards=BOARDS, **KEPT), []
    run(solver=right)
    whole = Path("replies.jsonl").read_bytes()
    Path("replies.jsonl").write_bytes(whole[: whole.rindex(b"\n{") + 1 + kept])
    run(solver=lambda board: asked.append(board) or right(board))
    assert asked == BOARDS[-1:]
    assert run(solver=never_asked).summary()["solved"] == 4
    assert "line 4 of replies.jsonl was cut short" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["my notes", '{"board": "1 2/3 0", "prompt": "hi"}\n', "[1]\n"])
def test_another_file_is_refused_before_any_call_and_left_alone(text):
    Path("replies.jsonl").write_text(text)
    with pytest.raises(ValueError, match=r"line 1 of replies\.jsonl is no reply"):
        evaluate(solver=never_asked, boards=BOARDS, **KEPT)
    assert Path("replies.jsonl").read_text() == text


@pytest.mark.parametrize("name", ["samples", "concurrency", "replies"])
def test_they_are_refused_where_they_cannot_work(name):
    with pytest.raises(ValueError, match=f"{name} is for your own function"):
        evaluate("manhattan", **{name: "file" if name == "replies" else 2})
    with pytest.raises(ValueError, match=f"{name} must"):
        evaluate(solver=never_asked, name="model", **{name: "." if name == "replies" else 0})
