import io
import itertools
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from slide_agents.cli import main
from slide_agents.evaluation import standard_boards
from slide_env import Board, Solution, scramble, write_gif
from slide_env.goals import as_goal, other_goal
from slide_env.notation import one_line

HARDEST = "8 6 7/2 5 4/3 0 1"


@pytest.fixture
def solve(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["solve", *arguments])
        out, err = capsys.readouterr()
        lines = out.splitlines()
        return status, list(map(json.loads, lines)) if "--json" in arguments else lines, err

    return run


def replay(board, moves):
    for letter in moves:
        board = board.move("UDLR".index(letter))
    return board


@pytest.mark.parametrize(
    "arguments",
    [
        ["0 1 3/4 2 5/7 8 6"],
        ["- 1 3/4 2 5/7 8 6"],
        ["013425786"],
        [*"013425786"],
        ["0 1 3", "4 2 5", "7 8 6"],
        [r"0 1 3\n4 2 5\n7 8 6"],
    ],
)
def test_a_board_on_the_command_line(solve, arguments):
    assert solve(*arguments)[:2] == (0, ["LULU (4 moves, optimal)"])


def test_an_unsolvable_board_does_not_stop_the_rest(solve, tmp_path):
    (tmp_path / "boards.txt").write_text(f"hard: {HARDEST}\n2 1 3/4 5 6/7 8 0\n1 2/3 0\n")
    status, (hard, wrong, done), _ = solve("boards.txt", "--json")
    assert status == 1
    assert (hard["id"], hard["length"], hard["optimal"]) == ("hard", 31, True)
    assert hard["nodes"] > 0
    assert replay(Board.parse(HARDEST), hard["moves"]).is_solved
    assert (wrong["solved"], wrong["moves"], wrong["length"]) == (False, None, None)
    assert "unsolvable" in wrong["reason"]
    assert (done["solved"], done["moves"], done["length"]) == (True, "", 0)
    assert solve("boards.txt")[1][2] == "3: already solved"


def test_standard_input(solve, monkeypatch):
    data = "1 2 3 4 0 5\r\n".encode("utf-16")  # as PowerShell pipes a file
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert solve("-", "--size", "2x3")[:2] == (0, ["L (1 move, optimal)"])


def test_moves_are_for_a_blank_first_board_as_it_was_given(solve):
    board = other_goal(scramble((2, 4), 21, 0)[0])
    status, (answer,), _ = solve(one_line(board), "--json")
    assert status == 1
    assert "--goal blank-first" in answer["reason"]
    status, (answer,), _ = solve(one_line(board), "--json", "--goal", "blank-first")
    assert status == 0
    assert replay(board, answer["moves"]).tiles == tuple(range(8))


def test_out_of_time_gives_a_valid_solution(solve):
    board = scramble(6, 2000, 0)[0]
    status, (answer,), _ = solve(one_line(board), "--time-limit", "0", "--json")
    assert (status, answer["optimal"]) == (0, False)
    assert replay(board, answer["moves"]).is_solved


def test_gif(solve, tmp_path):
    assert solve("1 2/0 3", "--gif", "new/moves.gif")[0] == 0
    with Image.open(tmp_path / "new" / "moves.gif") as image:
        assert image.n_frames > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a board"),
        (["1 2 3/4 5 5/7 8 0"], "tile 5 is repeated"),
        (["1 2 3 4 5 6 7 8 9 10 0 11"], "--size 3x4"),
        (["1 " * 3000], "too many"),
        (["missing.txt"], "there is no file 'missing.txt'"),
        (["two.txt", "two.txt"], "one file of boards at a time"),
        ([HARDEST, "--size", "4"], "the board is 3x3, not 4x4"),
        ([HARDEST, "--size", "big"], "size must be like 4 or 3x4"),
        ([HARDEST, "--beam-width", "8"], "give --agent too"),
        ([HARDEST, "--time-limit", "nan"], "--time-limit must be"),
        ([HARDEST, "--agent", "nobody"], "no agent 'nobody'"),
        ([HARDEST, "--agent", "3x3", "--time-limit", "1"], "--time-limit is for the solver"),
        ([HARDEST, "--goal", "snail"], "--goal must be"),
        ([HARDEST, "--goal", "1 2/3 0"], "goal"),
        ([HARDEST, "--goal", "1 2 3/8 0 4/7 6 6"], "tile 6 is repeated"),
        ([HARDEST, "--goal", "spiral", "--agent", "3x3"], "corner"),
        (["two.txt", "--gif", "moves.gif"], "--gif shows one board, but there are 2"),
        (["one.txt", "--gif", "one.txt"], "would overwrite one.txt"),
    ],
)
def test_bad_input(solve, tmp_path, arguments, message):
    (tmp_path / "one.txt").write_text(HARDEST)
    (tmp_path / "two.txt").write_text(f"{HARDEST}\n{HARDEST}")
    status, out, err = solve(*arguments)
    assert (status, out) == (2, [])
    assert message in err


def test_a_small_board_needs_no_torch_and_no_utf8_console():
    code = (
        "import sys; from slide_agents.cli import main; status = main(['solve', '-']);"
        "assert not {'torch', 'numba'} & set(sys.modules); sys.exit(status)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code],
        input="難: 123456708\nb: 123456078".encode(),
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.splitlines() == [b"?: L (1 move, optimal)", b"b: LL (2 moves, optimal)"]


def test_an_unproven_solution_has_a_lower_bound(solve):
    board = standard_boards(5)[0]
    _, [answer], _ = solve(one_line(board), "--json", "--time-limit", "0")
    assert board.manhattan <= answer["lower_bound"] < answer["length"]


@pytest.mark.parametrize(("error", "wanted"), [(KeyboardInterrupt, 130), (OSError, 2)])
def test_an_interrupted_file_keeps_its_finished_boards(solve, tmp_path, monkeypatch, error, wanted):
    """The interruption comes once the easy 4x4 boards are done and the hard one is under way."""
    hard, easy = "0 12 9 13/15 11 10 14/3 7 2 5/4 8 6 1", one_line(scramble(4, 9, 0)[0])
    (tmp_path / "boards.txt").write_text("\n".join([easy, hard, HARDEST, easy, "2 1/3 0"]))

    solve(hard)  # so that no table is left to build
    start = threading.Thread.start

    def start_or_interrupt(thread):
        if not next(may_start, False):
            raise error
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_or_interrupt)
    for threads in itertools.count():  # later and later, until the easy boards are done
        may_start = itertools.repeat(True, threads)
        status, answers, err = solve("boards.txt", "--time-limit", "600", "--json")
        if len(answers) >= 4:
            break
    assert [(answer["id"], answer["length"]) for answer in answers] == [
        ("1", 9),
        ("3", 31),
        ("4", 9),
        ("5", None),
    ]
    assert status == wanted
    assert "partial: it has 4 of 5 boards" in err


def test_ctrl_c_prints_one_boards_best_solution_so_far(solve, monkeypatch):
    def interrupt(*unused):
        raise KeyboardInterrupt

    monkeypatch.setattr("slide_env.solver.guided.memory_a_core", interrupt)
    board = standard_boards(8)[0]
    status, [answer], _ = solve(one_line(board), "--time-limit", "600", "--json")
    assert status == 130
    assert replay(board, answer["moves"]).is_solved


SPIRAL_FILE = "3\n1 2 3\n0 8 4\n7 6 5\n"


def test_a_board_for_another_goal_is_told_which(solve, tmp_path):
    (tmp_path / "board.txt").write_text(SPIRAL_FILE)
    status, [reason], _ = solve("board.txt")
    assert status == 1
    assert 'for the goal "blank-last"' in reason
    assert "--goal spiral" in reason
    for goal in ("spiral", "1 2 3/8 0 4/7 6 5", "123804765", r"1 2 3\n8 _ 4\n7 6 5"):
        assert solve("board.txt", "--goal", goal)[:2] == (0, ["L (1 move, optimal)"])


def test_a_file_names_its_goal_for_boards_of_any_size(solve, tmp_path):
    boards = "1 2 3/0 8 4/7 6 5\n1 2/0 3\n1 2 3/4 5 6/7 8 0"
    (tmp_path / "boards.txt").write_text(f"# goal: spiral\n{boards}")
    status, lines, _ = solve("boards.txt")
    assert (status, lines[:2]) == (1, ["1: L (1 move, optimal)", "2: already solved"])
    assert 'wrong parity for the goal "spiral"' in lines[2]


@pytest.mark.parametrize(
    ("board", "goal"), [("1 2 3 4 0 5", "1 2 3/0 4 5"), ("1 2 3/4 0 5", "1 2 3 0 4 5")]
)
def test_the_goal_gives_the_size_or_takes_it(solve, board, goal):
    assert solve(board, "--goal", goal)[:2] == (0, ["R (1 move, optimal)"])


@pytest.mark.parametrize("player", [[], ["--agent", "3x3", "--beam-width", "8"]])
@pytest.mark.parametrize("goal", ["blank-first", "3 5 0/8 1 2/4 7 6"])
def test_the_moves_and_the_gif_end_at_the_goal(solve, tmp_path, goal, player):
    board = scramble(3, 7, 0, goal=goal)[0]
    status, [answer], _ = solve(
        one_line(board), "--goal", goal, "--json", "--gif", "a.gif", *player
    )
    assert (status, replay(board, answer["moves"])) == (0, Board.goal(3, goal))
    assert answer["optimal"] == (not player or answer["length"] == manhattan(board, goal))
    write_gif(Solution(answer["moves"]), "b.gif", board=board, goal=goal)
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()


def manhattan(board, goal):
    return as_goal(goal, board.shape).manhattan(np.array(board.tiles))
