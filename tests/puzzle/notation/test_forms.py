"""Every notation gives the same board."""

import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slide_env import Board
from slide_env.notation import one_line, parse_listing

ROWS = [[1, 2, 3], [4, 0, 6], [7, 5, 8]]
BOARD = Board(ROWS)
OTHER = Board([[8, 6, 7], [2, 5, 4], [3, 0, 1]])

ONE_BOARD = [
    "1 2 3\n4 0 6\n7 5 8",
    "\n\n   1  2  3  \n   4  0  6\n   7  5  8\n\n",
    "1 2 3\r\n4 0 6\r\n7 5 8\r\n",
    "1 2 3\r4 0 6\r7 5 8",
    "1 2 3\n\n4 0 6\n\n7 5 8",
    "\ufeff1 2 3\n4 0 6\n7 5 8",
    *(f"{size}\n1 2 3\n4 0 6\n7 5 8" for size in ("3", "3 3", "3x3", "3 X 3", "size: 3", "3\n")),
    *("3 3 1\n1 2 3\n4 0 6\n7 5 8", "[[1, 2, 3], [4, -1, 6], [7, 5, 8]]", "1,2,3,4,-1.0,6,7,5,8"),
    json.dumps({"board": [1, 2, 3, 4, -1, 6, 7, 5, 8], "answer": [0, 2, 1, 3]}),
    json.dumps({"prompt": [{"role": "user", "content": "Goal:\n1 2\n3 ."}], "board": "123406758"}),
    *("My puzzle\n123406758", "Easy puzzle\n123406758 2", "Easy, puzzle\n123406758"),
    "3,,\n1,2,3\n4,,6\n7,5,8",
    "3\n1 2 3 4 0 6 7 5 8",
    "3x3: 1 2 3 4 0 6 7 5 8",
    *(f"1 2 3\n4 {blank} 6\n7 5 8" for blank in ("_", ".", "x", "X", "-", "None", "*", "00", "-1")),
    *(f"1 2 3 4 {blank} 6 7 5 8" for blank in "0_.x-"),
    *(mark.join("123406758") for mark in (",", ", ", ";", "\t", "|", " | ", "\u00a0")),
    *(f"1{mark}2{mark}3\n4{mark}{mark}6\n7{mark}5{mark}8" for mark in ",;\t|"),
    *(mark.join(["1 2 3", "4 0 6", "7 5 8"]) for mark in ("/", " / ", ";", " | ", ", ")),
    "1,2,3;4,,6;7,5,8",
    "1,2,3/4,,6/7,5,8",
    "1,2,3,4,,6,7,5,8",
    "1,2,3,4,0,6,7,5,8,",
    "1,2,3,\n4,0,6,\n7,5,8,",
    "1,2,3,\n4,,6,\n7,5,8",
    ",,,\n,1,2,3\n,4,,6\n,7,5,8",
    "\t1 2 3\n\t4 0 6\n\t7 5 8",
    '"1","2","3"\n"4","","6"\n"7","5","8"',
    '"1 2 3 4 0 6 7 5 8"',
    "123406758",
    "1234_6758",
    "123/406/758",
    "123 406 758",
    "123\n4.6\n758",
    "17 123406758 2",
    "17 1 2 3 4 0 6 7 5 8",
    "1 2 3 4 0 6 7 5 8 2",
    "9 1 2 3 4 0 6 7 5 8 2",
    "17 1 2 3/4 0 6/7 5 8 2",
    "17,1 2 3/4 0 6/7 5 8,2",
    '17,"1,2,3,4,0,6,7,5,8",2',
    "17\t1 2 3 4 0 6 7 5 8\t2",
    "17 [[1, 2, 3], [4, 0, 6], [7, 5, 8]] 2",
    "17, [1, 2, 3, 4, 0, 6, 7, 5, 8], 2",
    "easy-1 1 2 3 4 0 6 7 5 8",
    "Board 8: 1 2 3 4 0 6 7 5 8",
    "1) 1 2 3 4 0 6 7 5 8",
    "[1 2 3; 4 0 6; 7 5 8]",
    "(1, 2, 3, 4, 0, 6, 7, 5, 8)",
    "((1, 2, 3), (4, None, 6), (7, 5, 8))",
    "{{1,2,3},{4,0,6},{7,5,8}}",
    "board = [[1, 2, 3],\n         [4, 0, 6],\n         [7, 5, 8]]",
    "[1, 2, 3]\n[4, 0, 6]\n[7, 5, 8]",
    "[1][2][3]\n[4][ ][6]\n[7][5][8]",
    "[['1', '2', '3'], ['4', ' ', '6'], ['7', '5', '8']]",
    '["1", "2", "3", "4", "", "6", "7", "5", "8"]',
    "[[1, 2, 3], [4, null, 6], [7, 5, 8]]",
    "tensor([[1, 2, 3],\n        [4, 0, 6],\n        [7, 5, 8]], device='cuda:0')",
    str(list(np.ravel(ROWS))),
    str(list(np.array(ROWS))),
    repr(np.array(ROWS, np.float32)),
    json.dumps({"name": "easy", "size": 3, "board": ROWS}, indent=2),
    "+---+---+---+\n| 1 | 2 | 3 |\n+---+---+---+\n| 4 |   | 6 |\n| 7 | 5 | 8 |\n+---+---+---+",
    "┌─┬─┬─┐\n│1│2│3│\n│4│ │6│\n│7│5│8│\n└─┴─┴─┘",
    "| a | b | c |\n|---|---|---|\n| 1 | 2 | 3 |\n| 4 |   | 6 |\n| 7 | 5 | 8 |",
    "# mine\n1 2 3 # top [\n# the middle\n4 0 6\n7 5 8",
    "8 puzzle (easy)\nSaved 25/12/2026 10:30\n\n1 2 3\n4 0 6\n7 5 8",
    "8 puzzle, 3 x 3\n123406758",
    "3x3 puzzle\n1 2 3\n4 0 6\n7 5 8",
    "sep=;\nA;B;C\n1;2;3\n4;;6\n7;5;8",
    ",0,1,2\n0,1,2,3\n1,4,0,6\n2,7,5,8",
    ",0,1,2,3,4,5,6,7,8\n0,1,2,3,4,0,6,7,5,8",
    "id,0,1,2,3,4,5,6,7,8,optimal\n1,1,2,3,4,0,6,7,5,8,2",
    'note,board,by\n"hard, they say","[[1, 2, 3], [4, 0, 6], [7, 5, 8]]",me',
    "t9,t8,t7,t6,t5,t4,t3,t2,t1,optimal\n8,5,7,6,0,4,3,2,1,#N/A",
    "\uff11\uff0c2,3\n4,n/a,6\n7,5,8",
    '```json\n// mine\n{"board": [[1, 2, 3], [4, 0, 6], [7, 5, 8],],}\n```',
    "no start dist nodes\n1 1,2,3,4,0,6,7,5,8 2 17",
    'id,board\n1,"1 2 3\n4 0 6\n7 5 8"',
    'id,board,note\n1,"array([1, 2, 3, 4, 0, 6, 7, 5, 8])",a # comment, with a comma',
    "id,board\n1,123406758\n#2,123456708\n# 3,123456708",
    *("1 2 3\n4 9 6\n7 5 8", "3 3\n1 2 3\n4 9 6\n7 5 8", "1 2 3/4 9 6/7 5 8", "123496758"),
    *("17 1 2 3 4 9 6 7 5 8 2", '{"board": [1, 2, 3, 4, 9, 6, 7, 5, 8]}'),
    "1\n1 2 3 4 0 6 7 5 8",
    "Set #1 25/12/2026 10:30\nHomework #3, 2019\n123406758 #1 2019",
    "id tiles length\n1 1 2 3 4 0 6 7 5 8 2",
    *("1 2 3\n4 # 6 # the middle\n7 5 8", "# 1\n1 2 3\n4 ## 6\n7 5 8\n# 2024", "123\n4#6\n758"),
    *("1234#6758", "easy: 1 2 3 4 # 6 7 5 8 2", '{"board": [1, 2, 3, 4, "#", 6, 7, 5, 8]}'),
    *(
        f"{comment}\n1 2 3\n4 {blank} 6\n7 5 8 # 12"
        for comment in ("# 1", "# 1 2 3", "# 1 2 3 4 5", "# 1 2 3\n# 8 9 4\n# 7 6 5", "####")
        for blank in "09"
    ),
    *(f"{mark}8 6 7 2 5 4 3 {blank} 1\n1234#6758" for mark in ("#", "# ") for blank in "09"),
    *("# 3 3\n1 2 3\n4 0 6\n7 5 8\n# 7 8", "1 2 3 4 0 6 7 5 8 # 2", "1 2 3 4 9 6 7 5 8 # 2"),
    "#,1,2,3,4,5,6,7,8,9\n1,1,2,3,4,0,6,7,5,8",
]


@pytest.mark.parametrize("text", ONE_BOARD)
def test_a_form_of_one_board(text):
    assert Board.parse(text) == BOARD
    assert Board.parse(text, size=3) == BOARD


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3\n4 0 6\n7 5 8\n\n8 6 7\n2 5 4\n3 0 1",
        "1 2 3\n4 0 6\n7 5 8\n8 6 7\n2 5 4\n3 0 1",
        "1 2 3\n4 0 6\n7 5 8\n-----\n8 6 7\n2 5 4\n3 0 1",
        "3\n1 2 3\n4 0 6\n7 5 8\n3\n8 6 7\n2 5 4\n3 0 1",
        "Board 1\n1 2 3\n4 0 6\n7 5 8\nBoard 2\n8 6 7\n2 5 4\n3 0 1",
        "1,2,3\n4,,6\n7,5,8\n,,\n8,6,7\n2,5,4\n3,,1",
        "1 2 3 4 0 6 7 5 8\n8 6 7 2 5 4 3 0 1",
        "1,2,3,4,,6,7,5,8\n8,6,7,2,5,4,3,,1",
        "0,1,2,3,4,,6,7,5,8\n1,8,6,7,2,5,4,3,,1",
        "8 1 2 3 4 0 6 7 5 8\n9 8 6 7 2 5 4 3 0 1",
        "1 1 2 3 4 0 6 7 5 8 2\n2 8 6 7 2 5 4 3 0 1",
        "123406758\n867254301",
        *("Start state\n123406758\n8 6 7/2 5 4/3 0 1", "Boards, easy\n123406758\n867254301"),
        "3 3 2\n1 2 3 4 0 6 7 5 8\n8 6 7 2 5 4 3 0 1",
        "3 3 2\n1 2 3\n4 0 6\n7 5 8\n8 6 7\n2 5 4\n3 0 1",
        "3 3 2\n\n1 2 3\n4 -1 6\n7 5 8\n\n8 6 7\n2 5 4\n3 -1 1",
        "2\n1 2 3 4 0 6 7 5 8\n8 6 7 2 5 4 3 0 1",
        "# mine\n2,,\n1,2,3\n4,,6\n7,5,8\n,,\n8,6,7\n2,5,4\n3,,1",
        "2\n3\n1 2 3\n4 0 6\n7 5 8\n3\n8 6 7\n2 5 4\n3 0 1",
        "3\n1 2 3\n4 0 6\n7 5 8\n8 6 7\n2 5 4\n3 0 1",
        "1 2 3 4 9 6 7 5 8\n8 6 7 2 5 4 3 9 1",
        "1 2 3\n4 9 6\n7 5 8\n8 6 7\n2 5 4\n3 9 1",
        'id,board,note\n1,123406758,"two\nlines"\n2,867254301,x',
        'id,board,"my\nnote"\n1,123406758,"see [1\n\n123456708"\n2,867254301,x',
        'id,board,note\n1,123406758,"never closed\n2,867254301,x',
        "Easy\n123406758\n\nHard\n8 6 7/2 5 4/3 0 1",
        '["1 2 3/4 0 6/7 5 8", "867254301"]',
        '{"id": 1, "tiles": "123406758"}\n{"id": 2, "tiles": [8, 6, 7, 2, 5, 4, 3, 0, 1]}',
        json.dumps({"boards": [BOARD.tiles, OTHER.tiles]}),
        json.dumps([{"board": BOARD.tiles}, {"board": OTHER.tiles}], indent=2),
        repr([BOARD, OTHER]),
    ],
)
def test_a_form_of_two_boards(text):
    assert parse_listing(text).boards == [BOARD, OTHER]


@pytest.mark.parametrize(
    "text", ["123456789abcde0f", "123456789ABCDE_F", "0x123456789abcde0f", "1234/5678/9abc/de0f"]
)
def test_hex_digits(text):
    assert Board.parse(text).tiles == (*range(1, 15), 0, 15)


@pytest.mark.parametrize("name", ["Korf #1", "3x3 #1", "15-puzzle #12"])
@pytest.mark.parametrize(
    "text",
    [
        "id,board\n{},123406758\nb,867254301",
        "board;id\n123406758;{}\n867254301;b # hard",
        "#,board\n{},123406758\nb,867254301",
        "{},123406758\nb,867254301",
        "{} 1 2 3 4 0 6 7 5 8\nb 8 6 7 2 5 4 3 0 1",
    ],
)
def test_a_number_sign_in_an_id_starts_no_comment(text, name):
    listing = parse_listing(text.format(name))
    assert listing.boards == [BOARD, OTHER]
    assert listing.ids == [name, "b"]


@settings(max_examples=60)
@given(
    st.lists(st.text("ab3x #,;[(\"'/\n", min_size=1, max_size=8), min_size=2, max_size=2),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(notes, mark):
    ids = [f"a{note}b".replace("\n", " ") for note in notes]
    rows = zip(ids, notes, [one_line(BOARD), OTHER.tiles], notes[::-1], strict=True)
    file = io.StringIO()
    csv.writer(file, delimiter=mark).writerows([("id", "before", "board", "after"), *rows])
    listing = parse_listing(file.getvalue())
    assert (listing.boards, listing.ids) == ([BOARD, OTHER], ids)


def test_the_highest_number_is_the_blank_only_where_there_is_no_other():
    assert Board.parse("1 2 3 4\n5 6 7 8\n9 10 11 12\n13 14 16 15") == Board.goal(4).move(3)
    assert parse_listing("0 1 2 3 4 5 6 7 8 9\n" * 2, 3).boards == [Board(range(9))] * 2


@pytest.mark.parametrize("count", [2, 3, 4, 20, 120, 1023])
def test_a_count_first(count):  # 120 could be a packed row, and 1023 a packed board
    assert parse_listing(f"{count}\n" + "123406758\n" * count).boards == [BOARD] * count


def test_an_empty_cell_at_an_end_is_the_blank():
    assert Board.parse("1,2,3,4,5,6,7,8,") == Board.parse("1,2,3\n4,5,6\n7,8,") == Board.goal(3)
    assert Board.parse(",1,2,3,4,5,6,7,8") == Board.parse(",1,2\n3,4,5\n6,7,8") == Board(range(9))


def test_a_line_that_starts_and_ends_with_one_number():
    """Alone it reads in two ways. The other lines of its file settle which is meant."""
    line = "1 8 6 7 2 5 4 3 0 1"
    assert parse_listing(f"{line}\n2 1 2 3 4 0 6 7 5 8").boards == [OTHER, BOARD]
    assert parse_listing(f"{line}\n1 2 3 4 0 6 7 5 8 2").boards[0].tiles[:2] == (1, 8)


def test_a_first_line_of_width_height_and_count():
    lines = "1 2 3 4 5 6 7 8 9 10 11 0\n" * 2
    assert parse_listing(f"4 3 2\n{lines}").boards == [Board.goal((3, 4))] * 2
    assert Board.parse("3 2 1\n4 5 0").shape == (2, 3)


def test_x_is_a_size_or_a_blank_by_its_neighbours():
    assert Board.parse("2 x 3\n1 4 5").tiles == Board.parse("2x3\n145").tiles == (2, 0, 3, 1, 4, 5)
    assert Board.parse("2 x 3\n1 2 3\n4 5 x") == Board.goal((2, 3))


def test_a_row_that_is_a_small_board_stays_a_row():
    assert Board.parse("1 2 3 0\n5 6 7 4").shape == (2, 4)
    assert Board.parse("3 2\n1 0").tiles == (3, 2, 1, 0)
    assert Board.parse("2 2\n3 2\n1 0").tiles == (3, 2, 1, 0)


@st.composite
def boards(draw, sides=(2, 2, 3, 3, 4, 5, 8, 15), shape=None):
    rows, cols = shape or (draw(st.sampled_from(sides)), draw(st.sampled_from(sides)))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    return Board(rng.permutation(rows * cols), (rows, cols))


def nested(board, dtype=int):
    return np.array(board.tiles, dtype).reshape(board.shape)


def spreadsheet(board):
    return "\n".join(",".join(str(tile or "") for tile in row) for row in nested(board))


GRIDS = [
    str,
    repr,
    one_line,
    spreadsheet,
    lambda board: f"{board.shape[0]} {board.shape[1]}\n{board}",
    lambda board: str(nested(board)),
    lambda board: repr(nested(board, np.uint8)),
    lambda board: json.dumps(nested(board).tolist()),
    lambda board: json.dumps(nested(board).tolist(), indent=2),
]
LINES = [
    lambda board: " ".join(map(str, board.tiles)),
    lambda board: ",".join(str(tile or "") for tile in board.tiles),
    lambda board: " ".join(f"{tile:.18e}" for tile in board.tiles),
    lambda board: str(np.array(board.tiles)),
    lambda board: str(board.tiles),
]


@settings(max_examples=100)
@given(boards())
def test_printing_and_parsing_gives_the_board_back(board):
    for show in GRIDS:
        assert Board.parse(show(board)) == board
    for show in LINES:
        assert Board.parse(show(board), board.shape) == board


@settings(max_examples=50)
@given(st.lists(boards(), min_size=2, max_size=4))
def test_grids_of_mixed_sizes(many):
    for show in GRIDS:
        assert parse_listing("\n\n".join(map(show, many))).boards == many


@settings(max_examples=100)
@given(st.data(), st.sampled_from([(2, 2), (2, 3), (3, 2), (2, 4), (3, 3), (3, 4), (4, 4), (5, 5)]))
def test_lists_of_one_size(data, shape):
    many = data.draw(st.lists(boards(shape=shape), min_size=2, max_size=5))
    for show in LINES:
        assert parse_listing("\n".join(map(show, many)), shape).boards == many
    for show in (str, one_line):
        assert parse_listing("\n".join(map(show, many))).boards == many
    numbered = [f"{at} {LINES[0](board)} {at + 3}" for at, board in enumerate(many)]
    assert parse_listing("\n".join(numbered), shape).boards == many
    array = np.array([board.tiles for board in many])
    assert parse_listing(repr(array), shape).boards == many
    assert parse_listing(str(array.reshape(-1, *shape))).boards == many


def with_hash(text):
    return re.sub(r"\b0\b", "#", text)


@settings(max_examples=100)
@given(st.data(), st.sampled_from([(2, 2), (2, 3), (3, 2), (2, 5), (3, 3), (3, 4), (4, 4), (5, 5)]))
def test_a_number_sign_is_the_blank_in_any_cell(data, shape):
    drawn = data.draw(st.lists(boards(shape=shape), max_size=2))
    many = [*drawn, Board.goal(shape, "blank-first"), Board.goal(shape), Board.goal(shape).move(3)]
    many = data.draw(st.permutations(many))[: data.draw(st.integers(1, 5))]
    hashed = [with_hash(one_line(board)) for board in many]
    texts = [
        "\n".join(hashed),
        "\n".join([*hashed[:1], *map(one_line, many[1:])]),
        *(gap.join(hashed).replace("/", "\n") for gap in ("\n", "\n\n", "\n\n# the next one\n")),
        "\n\n".join(hashed).replace("/", "\n").replace(" ", ","),
        "board,note\n" + "".join(f"{line},easy\n" for line in hashed),
        "note,board\n" + "".join(f'very easy,"{line}"\n' for line in hashed),
    ]
    if shape != (2, 2):
        texts += [texts[0].replace("/", " "), texts[-2].replace("/", " ")]
    for text in texts:
        assert parse_listing(text, shape).boards == many, text


@pytest.mark.parametrize("last", ["# 7 8", "#7 8", "\n# 7 8", "#\t7\t8 # two moves", "## 7 8"])
def test_a_row_that_starts_with_a_number_sign_is_not_dropped(last):
    wanted = Board([[1, 2, 3], [4, 5, 6], [0, 7, 8]])
    assert Board.parse(f"1 2 3\n4 5 6\n{last}") == wanted
    assert parse_listing(f"{BOARD}\n\n1 2 3\n4 5 6\n{last}").boards == [BOARD, wanted]
