import json
import subprocess
import sys

import numpy as np
import pytest
from reference import reference_file

from slide_env import Board, distance, rules, solve, solve_many
from slide_env.solver import all_boards, distances, has_table, is_always_optimal

SHAPES = [(2, 2), (2, 3), (3, 2), (2, 4), (4, 2), (3, 3), (2, 5), (5, 2)]


@pytest.mark.parametrize("shape", SHAPES, ids=rules.shape_name)
def test_tables_match_the_published_counts(shape):
    sizes = json.loads(reference_file("depth_counts.json").read_text())["boards"]
    expected = sizes[rules.shape_name(sorted(shape))]["counts"]
    assert np.bincount(all_boards(shape)[1]).tolist() == expected


def test_all_boards_lists_each_solvable_board_once_in_order():
    tiles, lengths = all_boards((2, 3))
    rows = [tuple(row) for row in tiles.tolist()]
    assert tiles.dtype == np.uint8
    assert rows == sorted(set(rows))
    assert len(rows) == 360
    assert all(Board(row, (2, 3)).is_solvable for row in rows)
    assert tiles[lengths == 0].tolist() == [[1, 2, 3, 4, 5, 0]]
    assert (distances(tiles, (2, 3)) == lengths).all()


def test_a_caller_cannot_spoil_the_table():
    for array in all_boards(2):
        array[:] = 0
    assert all_boards(2)[1].max() == 6


def test_only_ten_cells_have_a_table():
    assert all(map(has_table, SHAPES))
    assert not any(map(has_table, [(3, 4), (2, 6), 4, 15]))
    with pytest.raises(ValueError, match=r"3x4 has too many boards.*10 cells"):
        all_boards((3, 4))


def test_the_sizes_that_are_always_solved_optimally():
    assert all(map(is_always_optimal, [*SHAPES, (3, 4), (4, 3), (2, 6), (6, 2), 4]))
    assert not any(map(is_always_optimal, [(2, 7), (3, 5), (8, 2), 5]))


@pytest.mark.parametrize("shape", SHAPES, ids=rules.shape_name)
def test_solutions_are_as_long_as_the_table_says(shape, replay, shuffled):
    boards = [Board(tiles, shape) for tiles in shuffled(shape, 30)]
    for board, solution in zip(boards, solve_many(boards), strict=True):
        assert replay(solution, board) == distance(board)
        assert solution.optimal


def test_the_hardest_3x3_boards(replay, published):
    boards, lengths = published("hardest.txt")
    assert [replay(solve(board), board) for board in boards[-2:]] == lengths[-2:] == [31, 31]


def test_3x3_needs_neither_numba_nor_torch():
    code = (
        "import sys, slide_env; print(slide_env.solve([[1, 2, 3], [4, 0, 6], [7, 5, 8]]), "
        "'numba' in sys.modules, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [
        b"UL",
        b"False",
        b"False",
    ]
