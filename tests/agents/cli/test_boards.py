import json
import shlex
from pathlib import Path

import pytest

from slide_agents.cli import main
from slide_env import Board, distance, read_boards, sample_boards, text
from slide_env.notation import one_line, read_listing

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def boards(line):
    return main(["boards", *shlex.split(line)])


@pytest.mark.parametrize(
    ("line", "size", "span", "goal"),
    [
        ("", 3, None, None),
        ("--distance 1-30 --goal spiral", 3, (1, 30), "spiral"),
        ("--distance 12 --goal blank-first", 3, 12, "blank-first"),
        ("--goal '2 1 3/4 0 5'", (2, 3), None, "2 1 3/4 0 5"),
        ("--size 2x6", (2, 6), None, None),
    ],
)
def test_the_file_holds_the_sample_with_its_lengths_and_goal(line, size, span, goal, capsys):
    assert boards(f"{line} --count 2e1 --seed 5 --out sets/a.txt") == 0
    listing = read_listing("sets/a.txt")
    assert listing.written == sample_boards(size, 20, span, seed=5, goal=goal)
    assert listing.lengths == [distance(board, goal=goal) for board in listing.written]
    assert Board.goal(size, listing.goal) == Board.goal(size, goal)
    assert boards(f"{line} --count 20 --seed 5") == 0
    assert capsys.readouterr().out == Path("sets/a.txt").read_text()


@pytest.mark.parametrize("goal", ["blank-last", "spiral"])
def test_prompts_are_chat_messages_that_read_back_as_boards(goal):
    assert boards(f"--count 5 --prompts --goal {goal} --out a.jsonl") == 0
    listing = read_listing("a.jsonl")
    assert len(listing.boards) == 5
    assert Board.goal(3, listing.goal) == Board.goal(3, goal)
    for line, board in zip(Path("a.jsonl").read_text().splitlines(), listing.boards, strict=True):
        assert json.loads(line) == {
            "prompt": [{"role": "user", "content": text.prompt(board, goal)}],
            "board": one_line(board),
            "optimal": distance(board, goal=goal),
        } | ({"goal": goal} if goal == "spiral" else {})


def test_three_splits_share_no_board():
    assert boards("--size 2x3 --count 100 --out a.txt") == 0
    assert boards("--size 2x3 --count 100 --exclude a.txt --prompts --out b.jsonl") == 0
    assert boards("--size 2x3 --count 159 --exclude a.txt --exclude b.jsonl --out c.txt") == 0
    assert len({b for name in ("a.txt", "b.jsonl", "c.txt") for b in read_boards(name)}) == 359


def test_lengths_that_cannot_be_proven_are_left_out_with_a_note(capsys):
    assert boards("--size 6 --count 1 --prompts") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["optimal"] is None
    assert "lengths are left out" in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"--count {count}", "--count must") for count in (0, 1.5, "nan", "1e9")),
        ("--count many", "--count"),
        ("--size 15 --count 100_000", "--count must be a whole number from 1 to 8"),
        ("--size 2 --count 12", "--count=12 is too many: there are 11"),
        *((f"--distance {span}", "--distance must") for span in (0, "far", "9-3", "1-40")),
        ("--seed -1", "--seed must"),
        ("--goal snake", "--goal must"),
        ("--size 4 --goal '1 2/3 0'", "--goal must"),
        ("--exclude missing.txt", "missing.txt"),
        ("--exclude old.txt", "would overwrite"),
    ],
)
def test_bad_input_is_refused_and_the_old_file_stays(line, cause, capsys):
    Path("old.txt").write_text("1 2 3/4 0 6/7 5 8")
    assert boards(f"{line} --out old.txt") == 2
    out, err = capsys.readouterr()
    assert cause in err
    assert not out
    assert Path("old.txt").read_text() == "1 2 3/4 0 6/7 5 8"
