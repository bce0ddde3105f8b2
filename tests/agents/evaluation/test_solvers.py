"""A solver is judged by its moves, in whatever form and by whatever means they come."""

import asyncio
import csv
import functools
from types import SimpleNamespace

import numpy as np
import pytest

from slide_agents import evaluate
from slide_env import Solution, solve
from slide_env.text import verify

BOARD = "1 2 3/4 0 6/7 5 8"  # U L solves it


@pytest.mark.parametrize(
    ("answer", "solved"),
    [("L", True), ([2], True), (Solution("L", solved=False), True), ("LR", False), (None, False)],
)
def test_a_solver_is_judged_by_its_moves(answer, solved):
    assert evaluate(solver=lambda board: answer, boards=["1 2/0 3"]).rows[0].solved == solved


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I cannot solve this", "unreadable: the reply has no <answer>"),
        (3, "unreadable: the reply is 3, not moves"),
        (np.array(3), "unreadable: the reply is array(3)"),
        ([2, 7], "unreadable: each move must be"),
        ({"content": None}, "unreadable: "),
        (None, "gave up"),
        ("U", "move 1 (U) is invalid"),
        (["down"], "the moves do not reach the goal"),
    ],
)
def test_a_bad_reply_fails_its_own_row(reply, reason, tmp_path):
    replies = iter([reply, [{"role": "assistant", "content": "<answer>L</answer>"}]])
    report = evaluate(solver=lambda board: next(replies), boards=["1 2/0 3"] * 2)
    bad, good = report.rows
    assert (bad.solved, good.solved, good.reason, bad[8]) == (False, True, "", bad.reason)
    assert bad.reason.startswith(reason)
    assert ("1 of its replies could not be read" in str(report)) == ("unreadable" in reason)
    report.write_csv(tmp_path / "rows.csv")
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert [row["reason"] for row in rows] == [bad.reason, ""]


@pytest.mark.parametrize(
    ("reply", "solved"),
    [
        ("<think>Try <answer>U L</answer>? No.</think>D R", False),
        ("<think>Try <answer>D R</answer>? No.</think>U L", True),
        ("<think>So <answer>U L</answer>", False),
        ("U L</s>", True),
        ("U: tile 5 up, L: tile 8 left", None),
        (SimpleNamespace(role="assistant", content="U L"), True),
        ({"role": "assistant", "content": [{"type": "text", "text": "U L"}]}, True),
        ([{"role": "tool", "content": "U L"}], False),
        ("U L R", False),
    ],
)
def test_a_reply_is_read_as_verify_reads_it(reply, solved):
    [row], verdict = evaluate(solver=lambda board: reply, boards=[BOARD]).rows, verify(BOARD, reply)
    assert row.solved == verdict.solved
    assert solved in (None, row.solved)
    assert row.moves == str(Solution(verdict.moves))
    assert row.reason.removeprefix("unreadable: ") == verdict.reason


async def ask(board):
    await asyncio.sleep(0)
    return str(solve(board))


class Later:
    """An awaitable that is no coroutine."""

    def __init__(self, board):
        self.board = board

    def __await__(self):
        return ask(self.board).__await__()


class Remote:
    shape = 3, 3

    async def solve(self, board, beam_width):
        return ask(board)


@pytest.mark.parametrize("in_a_running_loop", [False, True])
@pytest.mark.parametrize(
    "player",
    [
        {"solver": ask},
        {"solver": functools.partial(ask)},
        {"solver": Later},
        {"agent": Remote()},
        {"policy": lambda boards, _: asyncio.sleep(0, [solve(b).moves[0] for b in boards])},
    ],
)
def test_any_awaitable_answer_is_awaited(player, in_a_running_loop):
    def score():
        return evaluate(boards=[BOARD] * 2, **player)

    async def cell():
        return score()

    report = asyncio.run(cell()) if in_a_running_loop else score()
    assert [row.moves for row in report.rows] == ["UL", "UL"]


def test_an_async_client_stays_in_one_loop():
    loops = set()

    async def client(board):
        loops.add(asyncio.get_running_loop())

    for _ in range(2):
        evaluate(solver=client, boards=[BOARD] * 2)
    assert len(loops) == 1
