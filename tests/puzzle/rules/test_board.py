import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Action, Board

SIDES = st.integers(2, 15)


@st.composite
def arrangements(draw):
    rows, cols = draw(SIDES), draw(SIDES)
    tiles = np.random.default_rng(draw(st.integers(0, 2**32))).permutation(rows * cols)
    return Board(tiles, (rows, cols))


def test_the_goal_rises_across_rows_and_ends_in_the_blank():
    goal = Board.goal((2, 3))
    assert goal == Board([[1, 2, 3], [4, 5, 0]])
    assert (goal.tiles, goal.shape) == ((1, 2, 3, 4, 5, 0), (2, 3))
    assert (goal.is_solved, goal.is_solvable, goal.manhattan) == (True, True, 0)
    assert goal.valid_moves() == [Action.DOWN, Action.RIGHT]


def test_actions_have_fixed_numbers_and_opposites():
    assert [(int(action), action.name, action.opposite.name) for action in Action] == [
        (0, "UP", "DOWN"),
        (1, "DOWN", "UP"),
        (2, "LEFT", "RIGHT"),
        (3, "RIGHT", "LEFT"),
    ]


@pytest.mark.parametrize(
    ("action", "after"),
    [
        (Action.UP, [[1, 2, 3], [4, 7, 5], [6, 0, 8]]),
        (Action.DOWN, [[1, 0, 3], [4, 2, 5], [6, 7, 8]]),
        (Action.LEFT, [[1, 2, 3], [4, 5, 0], [6, 7, 8]]),
        (Action.RIGHT, [[1, 2, 3], [0, 4, 5], [6, 7, 8]]),
    ],
)
def test_an_action_names_the_way_that_a_tile_slides(action, after):
    assert Board([[1, 2, 3], [4, 0, 5], [6, 7, 8]]).move(action) == Board(after)


def test_an_invalid_move_names_the_valid_ones():
    with pytest.raises(ValueError, match=r"UP.*DOWN, RIGHT"):
        Board.goal(3).move(Action.UP)


@pytest.mark.parametrize("action", [-1, 4, 1.0, True, "DOWN", None, np.array([1])])
def test_a_bad_action_is_refused(action):
    with pytest.raises(ValueError, match=r"action must be 0 \(UP\)"):
        Board.goal(3).move(action)


def test_manhattan_leaves_out_the_blank():
    assert Board([[1, 2], [0, 3]]).manhattan == 1
    assert Board([[8, 6, 7], [2, 5, 4], [3, 0, 1]]).manhattan == 21


def test_the_column_form():
    assert Board.goal(3).to_columns() == [[1, 4, 7], [2, 5, 8], [3, 6, None]]
    assert Board.from_columns([[1, 4], [2, None], [3, 5]]) == Board([[1, 2, 3], [4, 0, 5]])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [([[1, 3], [2]], "ragged"), ([[1, None], [2, None]], "repeated"), ([1, 2], "each column")],
)
def test_bad_columns_are_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        Board.from_columns(columns)


@given(arrangements())
def test_every_form_gives_the_same_board(board):
    grid = np.reshape(board.tiles, board.shape)
    forms = [
        Board(grid),
        Board(grid.tolist()),
        Board(grid.ravel().astype(np.uint8), board.shape),
        Board(iter(board.tiles), list(board.shape)),
        Board(board),
        Board.from_columns(board.to_columns()),
        pickle.loads(pickle.dumps(board)),
        copy.deepcopy(board),
    ]
    assert set(forms) == {board}
    assert {type(tile) for form in forms for tile in form.tiles} == {int}


@given(arrangements())
def test_a_move_shifts_one_tile_one_cell_and_can_be_undone(board):
    for action in board.valid_moves():
        after = board.move(action)
        assert after.move(action.opposite) == board
        assert abs(after.manhattan - board.manhattan) == 1
        assert after.is_solvable == board.is_solvable


@given(arrangements())
def test_solvability_follows_the_textbook_rule_for_each_width(board):
    rows, cols = board.shape
    tiles = np.array([tile for tile in board.tiles if tile])
    inversions = np.triu(tiles[:, None] > tiles).sum()
    rows_below_blank = rows - 1 - board.tiles.index(0) // cols
    assert board.is_solvable == ((inversions + (0 if cols % 2 else rows_below_blank)) % 2 == 0)


def test_a_board_is_immutable_and_its_shape_counts():
    board = Board.goal((2, 3))
    assert board != Board.goal((3, 2))
    with pytest.raises(AttributeError):
        board.tiles = ()


def test_how_a_board_prints():
    board = Board([[1, 2, 3, 4], [5, 6, 0, 8], [9, 10, 7, 11]])
    assert repr(board) == "Board([[1, 2, 3, 4], [5, 6, 0, 8], [9, 10, 7, 11]])"
    assert str(board) == " 1  2  3  4\n 5  6  .  8\n 9 10  7 11"


@pytest.mark.parametrize(
    ("tiles", "size", "cause"),
    [
        ([1, 2, 3, 4, 5, 0], None, "no square board"),
        ([], None, "no square board"),
        ([1, 2, 3, 0], 3, "9 cells, not 4"),
        ([[1, 2, 3], [4, 5, 0]], (3, 2), "2x3, not 3x2"),
        ([[1, 2], [3]], None, "ragged"),
        ([[1, 2], 3], None, "each row"),
        ([[1, 2, 0]], None, "from 2 to 15"),
        ([1, 1, 3, 0], None, "tile 1 is repeated and tile 2 is missing"),
        ([1, 2, 3, 4], None, r"from 0 \(the blank\) to 3, not 4"),
        ([1, 2, 3, -1], None, "not -1"),
        ([1.0, 2, 3, 0], None, "not 1.0"),
        ([True, 2, 3, 0], None, "not True"),
        ([1, 2, 3, None], None, "not None"),
        ("1230", None, "Board.parse reads text"),
        ({0, 1, 2, 3}, None, "a sequence"),
        (7, None, "a sequence"),
        (range(10**15), None, "largest size is 15x15"),
    ],
)
def test_a_bad_board_is_refused_with_its_cause(tiles, size, cause):
    with pytest.raises(ValueError, match=cause):
        Board(tiles, size)


@pytest.mark.parametrize("size", [1, 16, -3, (2, 16), (3,), (3, 3, 3), 3.0, "3", True, None])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match=r"size must be .* from 2 to 15"):
        Board.goal(size)
