"""Files: encodings, goals, stated lengths, writing and the limits."""

import subprocess
import sys

import numpy as np
import pytest
from reference import reference_file

from slide_env import Board, read_boards, scramble, write_boards
from slide_env.goals import other_goal, why_unsolvable
from slide_env.notation import (
    MAX_BOARDS,
    MAX_BYTES,
    parse_listing,
    read_listing,
)

BOARD = Board([[1, 2, 3], [4, 0, 6], [7, 5, 8]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "boards.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(path, encoding):
    path.write_bytes("Taquins préférés\r\n1;2;3\r\n4;;6\r\n7;5;8\r\n".encode(encoding))
    assert read_boards(path) == read_boards(str(path)) == [BOARD]


def test_savetxt(path):
    np.savetxt(path, [BOARD.tiles] * 3, header="my boards")
    assert read_boards(path) == [BOARD] * 3
    np.savetxt(path, BOARD.tiles)
    assert read_boards(path) == [BOARD]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_long_file(gap):
    text = gap.join([str(BOARD)] * 1000)
    assert parse_listing(text).boards == [BOARD] * 1000
    with pytest.raises(ValueError, match="line 2: the grid is ragged"):
        parse_listing(text.replace("4", "4 4", 1))


def test_an_error_names_the_file_and_the_line(path):
    path.write_text("123406758\n123406755\n")
    with pytest.raises(ValueError, match=r"boards\.txt, line 2: tile 5 is repeated"):
        read_boards(path)


def test_bad_arguments(path):
    with pytest.raises(FileNotFoundError):
        read_boards(path)
    with pytest.raises(ValueError, match="path must be"):
        read_boards(0)
    path.write_text("123406758")
    with pytest.raises(ValueError, match="goal must be one of 'blank-last', 'blank-first'"):
        read_boards(path, goal="first")


@pytest.mark.parametrize("size", [2, 3, (3, 4), (4, 2), 4])
def test_a_blank_first_board_is_the_same_puzzle(size):
    board, walk = scramble(size, 15, rng=1)
    theirs = other_goal(board)
    assert parse_listing(str(theirs), goal="blank-first").boards == [board]
    for move in reversed(walk):  # undoing our walk is the opposite of each opposite move
        theirs = theirs.move(move)
    assert theirs.tiles == tuple(range(len(board.tiles)))


def test_the_wrong_goal_is_named():
    assert "--goal blank-first" in why_unsolvable(Board(range(16)))
    assert "--goal blank-last" in why_unsolvable(Board.goal(4), "blank-first")
    reason = why_unsolvable(Board.parse("3\n1 2 3\n0 8 4\n7 6 5"))
    assert 'for the goal "blank-last"' in reason
    assert "--goal spiral" in reason


@pytest.mark.parametrize(
    ("size", "either"), [(3, True), ((3, 4), True), ((4, 3), True), (4, False)]
)
def test_lengths_need_a_named_goal_where_either_is_solvable(size, either):
    goal = Board.goal(size)
    assert Board(range(len(goal.tiles)), size).is_solvable == either
    text = f"a {' '.join(map(str, goal.move(1).tiles))} 1"
    unnamed = parse_listing(text, size)
    assert (unnamed.lengths, unnamed.lengths_ignored) == ([None if either else 1], either)
    assert parse_listing(text, size, "blank-last").lengths == [1]
    assert parse_listing(f"# goal: blank-last\n{text}", size).lengths == [1]


def test_a_header_and_an_option_must_agree():
    text = "# goal: blank-first\n1 0 2 3"
    assert parse_listing(text).boards == [Board([1, 2, 0, 3])]
    with pytest.raises(ValueError, match="line 1: this says that the goal is blank-first"):
        parse_listing(text, goal="blank-last")


@pytest.mark.parametrize("goal", ["blank-first", "spiral", "2 1 3/4 5 6/7 8 0"])
def test_the_columns_of_a_comparison(goal):
    header = "agent,id,board,solved,length,optimal,looped,nodes,moves,goal\r\n"
    agents = ["3x3 #1", "3x3 #2", "4x4 beam 16", "runs/a [old", "puzzle"]
    rows = [f"{one},Korf #7,1 2 3/4 0 6/7 5 8,True,4,2,False,9,ULRL,{goal}\r\n" for one in agents]
    listing = parse_listing(header + "".join(rows))
    assert (listing.written, listing.ids) == ([BOARD] * 5, ["Korf #7"] * 5)
    assert (listing.lengths, Board.goal(3, listing.goal)) == ([2] * 5, Board.goal(3, goal))


def test_named_columns():
    text = "length,board,optimal,id,depth\n9,123406758,2,a,4\n\n9,123406758,,,4\n"
    listing = parse_listing(text, goal="blank-last")
    assert (listing.ids, listing.lengths, listing.lines) == (["a", None], [2, None], [2, 4])
    assert parse_listing('{"board": "1203", "optimal": "n/a"}').lengths == [None]
    assert parse_listing("board,depth\n123406758,4", goal="blank-last").lengths == [None]
    record = '{"goal": "blank-last", "boards": [{"id": 7, "tiles": "123406758", "optimal": 2}]}'
    assert (parse_listing(record).ids, parse_listing(record).lengths) == (["7"], [2])


@pytest.mark.parametrize("name", ["length", "moves", "Cost", "solution_length"])
@pytest.mark.parametrize(
    "text",
    [
        "board,{}\n123406758,4",
        '{{"board": "123406758", "optimal": null, "{}": 4}}',
        "id tiles {}\n1 1 2 3 4 0 6 7 5 8 4",
    ],
)
def test_only_a_column_that_says_so_is_the_optimum(text, name):
    listing = parse_listing(text.format(name), goal="blank-last")
    assert (listing.boards, listing.lengths) == ([BOARD], [None])
    text = text.replace('"optimal": null, ', "").format(f"optimal_{name}")
    assert parse_listing(text, goal="blank-last").lengths == [4]


@pytest.mark.parametrize("mark", ["-1", "-", "nan"])
def test_a_length_that_is_left_open_is_not_zero(mark):
    assert parse_listing(f"1 2 3/4 0 6/7 5 8  {mark}", goal="blank-last").lengths == [None]


@pytest.mark.parametrize(
    ("name", "count", "total"), [("korf100.txt", 100, 5305), ("korf_felner50.txt", 50, 5039)]
)
def test_the_published_sets(name, count, total):
    listing = read_listing(reference_file(name), goal="blank-first")
    assert listing.ids == [str(number + 1) for number in range(count)]
    assert sum(listing.lengths) == total
    for board, length in zip(listing.boards, listing.lengths, strict=True):
        assert board.is_solvable
        assert (length - board.manhattan) % 2 == 0


def test_a_published_set_of_two_sizes():
    listing = read_listing(reference_file("hardest.txt"), goal="blank-last")
    assert [board.shape for board in listing.boards] == [(4, 4)] * 17 + [(3, 3)] * 2
    assert listing.lengths == [80] * 17 + [31] * 2


def test_what_is_written_is_read_back(path):
    rng = np.random.default_rng(0)
    shapes = [(2, 2), (2, 3), (3, 2), (3, 3), (2, 15), (15, 2), (15, 15)] * 9
    boards = [Board(rng.permutation(rows * cols), (rows, cols)) for rows, cols in shapes]
    write_boards(path, iter(boards))
    assert read_boards(path) == boards
    lengths = [None if at % 4 == 0 else at % 11 for at in range(len(boards))]
    write_boards(path, boards, lengths)
    listing = read_listing(path)
    assert (listing.boards, listing.lengths) == (boards, lengths)
    write_boards(path, np.array([BOARD.tiles] * 2))
    assert read_boards(path) == [BOARD] * 2


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    write_boards(path, [BOARD])
    for boards, lengths in [([BOARD, [1, 1]], None), ([], None), (BOARD, None), ([BOARD], [1, 2])]:
        with pytest.raises(ValueError, match=r"tiles|boards|lengths"):
            write_boards(path, boards, lengths)

    def disk_full(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        write_boards(path, [Board.goal(4)])
    assert read_boards(path) == [BOARD]
    assert list(path.parent.iterdir()) == [path]


def test_limits(path):
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="the limit is 64 MiB"):
        read_boards(path)
    with pytest.raises(ValueError, match="too many lines"):
        parse_listing("\n" * 5_000_000)


@pytest.mark.parametrize(
    ("start", "item", "end"),
    [
        ("", "1 2 2 3\n", ""),
        ("[", '"1223",', "]"),
        ("[", "[1,2,2,3],", "]"),
        ("[", '{"board":"1223"},', "]"),
        ('{"data":[', '{"State":1223},', "]}"),
        ("\n", '{"state":1223}\n', ""),
    ],
)
def test_too_many_boards_are_refused_before_one_is_read(start, item, end):
    """Each board is damaged, so reading any would give another error."""
    with pytest.raises(ValueError, match=r"^there are too many boards: the limit is 500,000"):
        parse_listing(start + item * (MAX_BOARDS + 1) + end)


def test_reading_loads_neither_numba_nor_torch():
    code = (
        "import sys, slide_env; slide_env.Board.parse('123406758');"
        "assert not {'numba', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("mark", ["", "# "])
@pytest.mark.parametrize(
    ("header", "length"),
    [
        *[(names, None) for names in ("t0,t1,...,t8,moves", "t0 t1 ... t8 score", "board length")],
        *[(names, None) for names in ("board,moves", "input,output", "input output")],
        *[(names, 4) for names in ("t0,t1,...,t8,optimal", "board optimal length", "a,distance")],
        *[(title, 4) for title in ("Easy puzzle", "Some that I made on Friday", "Korf, 1985")],
    ],
)
def test_under_a_header_the_number_is_the_optimum_only_by_name(mark, header, length):
    listing = parse_listing(f"{mark}{header}\n1,2,3,4,0,6,7,5,8,4", goal="blank-last")
    assert (listing.boards, listing.lengths) == ([BOARD], [length])
