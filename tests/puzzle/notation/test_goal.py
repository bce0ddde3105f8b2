"""Files that name their goal."""

import json
import re

import numpy as np
import pytest

from slide_env import Board, read_boards, write_boards
from slide_env.goals import other_goal
from slide_env.notation import parse_listing, read_listing

pytestmark = pytest.mark.filterwarnings("error")

LINE = "1 2 3/0 8 4/7 6 5"
START, SPIRAL = Board.parse(LINE), Board([[1, 2, 3], [8, 0, 4], [7, 6, 5]])


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        (f"# goal: spiral\n{LINE} 1", "spiral"),
        (f"#Goal = Spiral,,,\n{LINE} 1", "spiral"),
        (f"# goal spiral\n{LINE} 1", "spiral"),
        (f"Goal: spiral\n{LINE} 1", "spiral"),
        (f"# goal: 1 2 3/8 0 4/7 6 5\n{LINE} 1", SPIRAL),
        (f'"# goal: 1,2,3,8,0,4,7,6,5",,\n{LINE} 1', SPIRAL),
        (f"# goal:\n# 1 2 3\n# 8 . 4\n# 7 6 5\n{LINE} 1", SPIRAL),
        (f"// The goal state: [[1, 2, 3], [8, 0, 4], [7, 6, 5]]\n{LINE} 1", SPIRAL),
        (f"{LINE} 1 # goal: 123804765", SPIRAL),
        (f"board,optimal,goal\n{LINE},1,Spiral", "spiral"),
        ("no start goal optimal\n1 123084765 123804765 1", SPIRAL),
        (f"board,target,optimal\n{LINE},123804765,1", SPIRAL),
        (f"initial_state,Target State,optimal\n{LINE},spiral,1", "spiral"),
        (json.dumps({"board": LINE, "optimal": 1, "target_state": SPIRAL.tiles}), SPIRAL),
        (json.dumps({"board": LINE, "optimal": 1, "about": {"goal": "spiral"}}), "spiral"),
        (f"# target: spiral\n{LINE} 1", "spiral"),
        (
            f"board,optimal,{','.join(f'goal_{n}' for n in range(9))}\n{LINE},1,1,2,3,8,0,4,7,6,5",
            SPIRAL,
        ),
        (f"# goal: spiral\nboard;Goal;optimal\n{LINE};123804765;1", "spiral"),
        (json.dumps({"board": LINE, "optimal": 1, "goal": SPIRAL.tiles}), SPIRAL),
        (json.dumps({"goal": " spiral ", "data": [{"board": LINE, "optimal": 1}]}), "spiral"),
    ],
)
def test_a_named_goal_leaves_the_boards_as_written_and_the_lengths_trusted(text, goal):
    listing = parse_listing(text)
    assert (listing.boards, listing.written) == ([START], [START])
    assert (listing.goal, listing.lengths, listing.lengths_ignored) == (goal, [1], False)
    assert parse_listing(text, goal=SPIRAL).goal == SPIRAL
    with pytest.raises(ValueError, match=r"says that the goal is (?s:.*)but blank-last was given"):
        parse_listing(text, goal="blank-last")


def test_only_the_name_blank_first_turns_the_boards():
    named = parse_listing(f"board,goal\n{LINE},blank-first")
    assert (named.boards, named.written) == ([other_goal(START)], [START])
    for listing in parse_listing(LINE, goal=range(9)), parse_listing(f"# goal: 012345678\n{LINE}"):
        assert (listing.boards, listing.goal) == ([START], Board(range(9)))


def test_a_goal_in_a_line_takes_the_size_of_the_boards():
    goal = " ".join(map(str, range(6)))
    assert parse_listing(f"# goal: {goal}\n1 0/2 3/4 5").goal == Board(range(6), (3, 2))
    assert parse_listing("1 0 2/3 4 5", goal=goal).goal == Board(range(6), (2, 3))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"# goal: spirl\n{LINE}", "line 1: the goal must be one of 'blank-last', 'blank-first',"),
        (f"# Mine. goal: spirl\n{LINE}", "not 'spirl'"),
        (f"# goal: 1 2 3/8 0 4/7 6 6\n{LINE}", "tile 6 is repeated"),
        (f"# goal: 1 2/3 0\n{LINE}", "the board is 2x2, not 3x3"),
        (f"# goal: 123804765\n{LINE}\n1 2/0 3", "the boards are 3x3 and 2x2, so use a name"),
        (f"board,goal\n{LINE},sprial", "line 2: the goal must be"),
        (f"board,goal\n{LINE},snake\n{LINE},spiral", "line 2: the goal must be"),
        (f"board,goal\n{LINE},spiral\n{LINE},123456780", "is 123456780, but line 2 says spiral"),
        (
            '{"goal": "spiral", "boards": [{"board": "1203", "goal": "1230"}]}',
            "says 1230",
        ),
        (f"# goal: 1 2 3/8 0 4/7 6 5\n{LINE}\n# goal: blank-last", "line 3: this says"),
        ("# goal: spiral\n1 2 3 0 8 4 7 6 5 1", "reads both as an id and a board and as"),
    ],
)
def test_a_goal_that_is_wrong_or_in_conflict(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_listing(text)


@pytest.mark.parametrize(
    "text",
    [
        f"# goal: solve these by Friday\n{LINE}",
        f"# my goal: fun\n{LINE}",
        f"# goal: practice\n{LINE}",
        f"# goal: 1 2 3 ... 8 0\n{LINE}",
        f"# goal: 2026-12-25\n{LINE}",
        f"board,goal\n{LINE},practice",
        json.dumps({"board": LINE, "goal": 1000}),
    ],
)
def test_prose_and_unrelated_columns_open_with_a_warning(text):
    with pytest.warns(UserWarning, match=r"line \d: the goal must be .* so it is not used"):
        listing = parse_listing(text)
    assert (listing.boards, listing.goal) == ([START], None)


def test_other_talk_of_goals_is_left_alone():
    assert parse_listing(f"# The goal is near\n{LINE}").goal is None
    assert parse_listing(json.dumps({"prompt": "## Goal: 1 2 3 3", "board": LINE})).goal is None


@pytest.mark.parametrize("label", ["goal", "Target", "goal_state", "Final state"])
@pytest.mark.parametrize(
    "text",
    [
        f"start: {LINE}\n{{}}: 1 2 3/8 0 4/7 6 5",
        f"{{}}: 123804765\n{LINE}",
        f"Start:\n{START}\n\n{{}}:\n{SPIRAL}",
        f"start = {list(START.tiles)}\n{{}} = {list(SPIRAL.tiles)}",
    ],
)
def test_a_labelled_goal_is_not_a_second_puzzle(text, label):
    with pytest.raises(ValueError, match=f"labelled '{label}' is a goal.* # goal: "):
        parse_listing(text.format(label))


@pytest.mark.parametrize("shape", [(2, 2), (2, 3), (3, 2), (3, 3), (4, 4), (15, 15)])
def test_what_is_written_under_a_goal_is_read_back(tmp_path, shape):
    rng, path = np.random.default_rng(0), tmp_path / "boards.txt"
    goal, *boards = (Board(rng.permutation(shape[0] * shape[1]), shape) for _ in range(11))
    for one in ("blank-last", "blank-first", "spiral", goal):
        write_boards(path, boards, range(10), goal=one)
        listing = read_listing(path)
        assert (listing.written, listing.goal, listing.lengths) == (boards, one, list(range(10)))
        assert read_boards(path, goal=one) == listing.boards


@pytest.mark.parametrize("goal", ["snake", [1, 2, 3, 0], 7, "123804766"])
def test_a_bad_goal_is_refused_by_name(tmp_path, goal):
    with pytest.raises(ValueError, match=r"^goal must be"):
        parse_listing(LINE, goal=goal)
    with pytest.raises(ValueError, match=r"^goal must be"):
        write_boards(tmp_path / "boards.txt", [START], goal=goal)
    assert not list(tmp_path.iterdir())
