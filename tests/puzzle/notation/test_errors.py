"""Bad text gets a ValueError with the line and the cause, and nothing else."""

import contextlib
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slide_env import Board
from slide_env.notation import one_line, parse_listing

GOOD = "1 2 3 4 5 6 7 0 8"
TWELVE = "1 2 3 4 5 6 7 8 9 10 0 11"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no board"),
        ("# only a comment", "no board"),
        ("hello", "line 1: 'hello' is not a board"),
        ("1 2 3\n4 5 5\n7 8 0", "line 2: tile 5 is repeated and tile 6 is missing"),
        ("# a\n\n1 2 3\n4 0 6\n7 8 9", "line 5: each tile of this board must be from 0"),
        ("1 2 3\n4 9 6\n7 5 5", "line 3: tile 5 is repeated and tile 8 is missing"),
        ("1 2 3\n4 5 6\n# 7 7", "line 3: tile 7 is repeated and tile 8 is missing"),
        ("1 2 3 4 # 5 6 7 8 9 10 11", "could be 3x4 or 4x3"),
        ("1,2,3\n4,5,6\n#REF!,7,8", "line 3: '#REF!' is not a tile"),
        ("board,id\n123406758,a\n#N/A,b", "line 3: '#N/A' is not a board"),
        ("1/2/0/3", "line 1: the board has one column"),
        ("1 / 2 / 3 / 4 / 0 / 6 / 7 / 5 / 8", "one column"),
        ("id,board\n1,1/2/0/3", "line 2: the board has one column"),
        ("1/2 0 3", "ragged: its rows have 1, 3 tiles"),
        ("1 2 3 4 5 6 7 8 9 10 12 11", "could be 3x4 or 4x3"),
        (f"5\n{GOOD}\n{GOOD}", "the count is 5, but there are 2"),
        (f"2\n{GOOD}\n1 2 3 4 5 6 7 0 7", "line 3: tile 7 is repeated"),
        (f"id board length nodes\n1 {GOOD} 1 17", "line 2: no square board has 12 cells"),
        ("no,input,steps\n1,123406758,2", "line 1: it is not clear what the board in 'input'"),
        (
            "id,board\nKorf, the first one,123406758\nb,123456708",
            "line 2: this row does not have the header",
        ),
        (f"Korf one,123406758,very hard one\n{GOOD}", "line 1: 'one' is not a tile"),
        ('id,board,note\n1,123406758,"a\nb"\n2,123406755,c', "line 4: tile 5 is repeated"),
        ("1 2 3\n4 5\n7 8 0", "line 2: the grid is ragged: this row has 2 tiles"),
        ("1 2\n4 5 6\n7 8 0", "line 1: the grid is ragged"),
        ("5 3\n0 2 7\n6 1 8", "line 1: the grid is ragged: this row has 2 tiles"),
        ("[[5, 4], [0, 2, 7], [6, 1, 8]]", "line 1: the grid is ragged: this row has 2 tiles"),
        ("1 1/0 3", "tile 1 is repeated and tile 2 is missing"),
        ("5 3 2/1 0 5", "tile 5 is repeated and tile 4 is missing"),
        ("1 2 3\n4 5 6 9\n7 8 0", "line 2: the grid is ragged: this row has 4 tiles"),
        ("1 2 3\n4   6\n7 8 5", "write the blank as 0 or _"),
        ("1,2,3\n4,,6\n7,,8", "line 3: the blank (0) is repeated and tile 5 is missing"),
        ("1 2 3/4 5/7 8 0", "line 1: the board is ragged: its rows have 3, 2, 3 tiles"),
        ("1 2 3/4 5 5/7 8 0", "tile 5 is repeated"),
        ("[[1, 2, 3], [4, 5], [7, 8, 0]]", "ragged"),
        ("1 2 3\n4 five 6\n7 8 0", "line 2: 'five' is not a tile"),
        ("1 2 3\n4 5.5 6\n7 8 0", "line 2: '5.5' is not a tile"),
        ("1 2 3\n4 -5 6\n7 8 0", "line 2: '-5' is not a tile"),
        ("1 2 3 4 5 6 7 8", "the blank (0) is missing: a 3x3 board has 9 cells, not 8"),
        ("1 2 3 4 6 7 8 0", "tile 5 is missing"),
        ("123456788", "tile 8 is repeated and the blank (0) is missing"),
        (TWELVE, "could be 3x4 or 4x3 or 2x6 or 6x2: put / between the rows, or give the size"),
        (f"7 {TWELVE} 31", "12 tiles in a line could be 3x4 or 4x3"),
        (f"9 {GOOD}", "10 tiles in a line could be 2x5 or 5x2"),
        ("123406758,123456780", "tile 1 is repeated"),
        ("| 1 | 2 |\n| 3 |", "line 2: the grid is ragged"),
        ("3 3 2\n1 2 3\n4 0 6\n7 5 8", "line 1: the count is 2, but there are 1"),
        ("0 1 2 3 0", "reads both as an id and a board and as a board and a length"),
        ("id,a1,a2,a3,a4,a5,a6\n1,#REF!,2,3,4,5,0\n2,1,2,3,4,5,0", "line 2: '#REF!,2,3,4,5,0'"),
        (",1,2,3,4,5,6,7,8,", "the blank could be at either end"),
        (f"{GOOD}\n{GOOD}\n1 2 3 4 5 6 7 7 0", "line 3: tile 7 is repeated"),
        (f"{GOOD}\noops\n{GOOD}", "line 2: 'oops' is not a board"),
        (f"{GOOD}\nThe end", "line 2: 'The end' is not a board"),
        ("12345678z\n123456708", "line 1: '12345678z' is not a tile"),
        # Alone, the last line would be a board and its length.
        (f"20 {GOOD}\n21 {GOOD}\n3 1 2 5 4 0 6 7 8 5", "line 3: tile 5 is repeated"),
        ("4\n1 2 3\n4 5 6\n7 8 0", "line 2: the board is 3x3, not 4x4"),
        ("4\n1 2 3 4\n5 6 7 8\n9 10 11 0", "the board is 3x4, not 4x4"),
        ("\n".join(f"{tile} {tile + 16}" for tile in range(16)), "line 1: size must be"),
        ("id,board\nfirst,lost\nsecond,123456708", "line 2: 'lost' is not a board"),
        ("3x3", "line 1: '3x3' is not a board"),
        ("[[1, 2, 3],\n [4, 5, 6],\n [7, 8", "line 3: a [ is never closed"),
        (str(np.tile(np.arange(9), (500, 1))), "print array.tolist()"),
        ('{"board": [1, 2, 3, 0]}\n{"board": [1, 2, 2, 0]}', "line 2: board 2: tile 2 is repeated"),
        ('{"board": [1, 2, 3, 0],\n oops}', "line 2: this is not valid JSON"),
        ('{"colour": "red"}', 'needs the key "board"'),
        ('{"a":' * 100_000, "nested too deeply"),
        ("id,board,optimal\n1,123456708,soon", "line 2: the optimal length must be a whole"),
        (" ".join(map(str, range(256))), "the largest size is 15x15"),
        ("1 " * 50_000, "too long for a board"),
        (b"PK\x03\x04\x14\x00\x06\x00", "not text"),
        (None, "text must be a string"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_the_message_names_the_cause(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_listing(text)


START, END = "1 2 3/4 0 6/7 5 8", [1, 2, 3, 4, 5, 6, 7, 8, 0]
TILES = ",".join(f"{name}{cell}" for name in "se" for cell in range(4))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps({"question": "Solve it.", "answer": END}), "answer"),
        (json.dumps({"question": START, "answer": END}), "question"),
        (json.dumps({"board": START, "answer": END}), "answer"),
        (json.dumps({"answer": END, "metadata": {"puzzle": START}}), "answer"),
        (f"start,end\n{START},123456780", "end"),
        (f"start,end\n{START},\n{START},123456780", "end"),
        ("start end\n123406758 123456780", "end"),
        (f"board,state\n{START},123456780", "state"),
        (f"board,board\n{START},123456780", "board"),
        (f"{TILES}\n1,2,0,3,1,2,3,0", "e"),
    ],
)
def test_a_field_of_boards_that_is_not_used_is_named(text, name):
    with pytest.raises(ValueError, match=f"line 1: .*the board in '_?{name} ?'"):
        parse_listing(text)


def test_each_remedy_for_an_ambiguous_line_works():
    wanted = Board(map(int, TWELVE.split()), (4, 3))
    assert Board.parse(TWELVE, (4, 3)) == wanted
    assert Board.parse(f"4x3\n{TWELVE}") == Board.parse(f"4 3\n{TWELVE}") == wanted
    assert parse_listing(f"4x3\n\n{TWELVE}\n\n{TWELVE}").boards == [wanted] * 2
    assert Board.parse("1: 2 3 4 5 6 7 0 8 1").tiles == (2, 3, 4, 5, 6, 7, 0, 8, 1)
    assert Board.parse(f"9 {GOOD}", 3) == Board.parse("1 2 3/4 5 6/7 0 8 1")


@pytest.mark.parametrize("text", ["1 2 3\n4 5 6\n7 8 0", "1 2 3/4 5 6/7 8 0", f"3\n{GOOD}", GOOD])
def test_a_size_that_does_not_fit_is_refused(text):
    with pytest.raises(ValueError, match="4x4"):
        Board.parse(text, size=4)


def test_parse_wants_one_board():
    with pytest.raises(ValueError, match="2 boards, not one"):
        Board.parse(f"{GOOD}\n{GOOD}")


PIECES = [*'0123456789_x.-,;|/[](){}#:"\t\n\n\n    ', "10", "id", "board", "3x3", "None", "²", "٣"]


@settings(max_examples=300)
@given(
    st.text() | st.binary() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.sampled_from([None, 2, (2, 3)]),
)
def test_any_text_gives_boards_or_a_value_error(text, size):
    boards = []
    with contextlib.suppress(ValueError):
        boards = parse_listing(text, size).boards
    for board in boards:
        assert Board(board.tiles, board.shape) == board


def test_damaged_files_give_boards_or_a_value_error():
    rng = np.random.default_rng(0)
    samples = [
        "3\n1 2 3\n4 0 6\n7 5 8",
        'id,board,optimal\n1,"1,2,3,0",0\n2,1 2/0 3,1',
        '[{"id": 1, "size": 2, "board": [[1, 2], [3, 0]], "optimal": 0}]',
        "a;b;c\n1;2;3\n4;;6\n7;5;8",
        "array([[1, 2],\n [3, 0]], dtype=uint8)",
    ]
    read = []
    for _ in range(2000):
        text = list(samples[rng.integers(len(samples))])
        for at in rng.integers(len(text), size=rng.integers(1, 4)):
            text[at] = ["", text[at] * 2, PIECES[rng.integers(len(PIECES))]][rng.integers(3)]
        with contextlib.suppress(ValueError):
            read += parse_listing("".join(text)).boards
    assert len(read) > 100
    for board in set(read):  # outside the `suppress`, which would hide a board that is not one
        assert Board(board.tiles, board.shape) == Board.parse(one_line(board)) == board
