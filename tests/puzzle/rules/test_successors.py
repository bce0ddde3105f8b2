import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Board, successors


@given(
    st.integers(2, 15), st.integers(2, 15), st.sampled_from([np.uint8, np.int64]), st.integers(0)
)
def test_each_is_the_boards_own_move_or_the_board_itself(rows, cols, dtype, seed):
    goals = np.tile(np.arange(rows * cols, dtype=dtype), (3, 1))
    tiles = np.asfortranarray(np.random.default_rng(seed).permuted(goals, axis=1))
    boards, valid = successors(tiles, (rows, cols))
    assert (boards.dtype, valid.dtype) == (np.uint8, np.bool_)
    for row, after, allowed in zip(tiles, boards, valid, strict=True):
        board = Board(row, (rows, cols))
        assert np.flatnonzero(allowed).tolist() == board.valid_moves()
        expected = [board.move(move) if allowed[move] else board for move in range(4)]
        assert list(map(tuple, after.tolist())) == [each.tiles for each in expected]


def test_the_size_comes_from_the_boards_where_it_can():
    wide = Board([[1, 2, 3], [4, 0, 5]])
    expected = successors(np.array([wide.tiles]), (2, 3))[0]
    for boards in ([wide], ["1 2 3/4 0 5"], np.reshape(wide.tiles, (1, 2, 3)), iter([wide])):
        assert (successors(boards)[0] == expected).all()
    assert successors(np.array([[1, 2, 0, 3]]))[1].tolist() == [[False, True, True, False]]
    assert successors(np.zeros((0, 9), int))[0].shape == (0, 4, 9)


@pytest.mark.parametrize(
    ("tiles", "size", "cause"),
    [
        (np.array([[1, 2, 0, 3], [1, 1, 0, 3]]), None, r"tiles\[1\]: tile 1 is repeated"),
        (np.array([[1, 2, 0, 259]]), 2, "259"),
        (np.array([[1, 2, 0, -253]]), 2, "-253"),
        (np.array([[1, 2, 3, 4, 5, 0]]), None, "size="),
        (np.array([[1, 2, 0, 3]]), 3, "9 cells, not 4"),
        (np.array([1, 2, 0, 3]), None, r"\(N, cells\)"),
        (Board.goal(2), None, r"\(N, cells\)"),
    ],
)
def test_bad_tiles_are_named(tiles, size, cause):
    with pytest.raises(ValueError, match=cause):
        successors(tiles, size)
