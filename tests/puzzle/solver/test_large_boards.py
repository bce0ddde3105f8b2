from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slide_env import Board, distance, rules, scramble, solve, solve_many
from slide_env.goals import as_goal
from slide_env.solver import constructing, distances

NEVER = np.zeros(1, np.uint8)
sides = st.integers(2, 15)


@pytest.mark.parametrize(("shape", "most"), [((15, 3), 2.2), ((7, 9), 1.5), ((15, 15), 2.3)])
def test_a_deep_board_gets_a_short_solution(shape, most, replay, shuffled):
    board = Board(shuffled(shape, 1)[0], shape)
    solution = solve(board)
    assert board.manhattan < replay(solution, board) < most * board.manhattan
    assert not solution.optimal


@pytest.mark.parametrize("shape", [(5, 5), (2, 7), (3, 5), (15, 2), (15, 15)], ids=rules.shape_name)
def test_a_shallow_board_gets_an_optimal_one(shape, replay):
    boards = [scramble(shape, 25, seed)[0] for seed in range(10)]
    for board, solution in zip(boards, solve_many(boards), strict=True):
        assert replay(solution, board) == distance(board) <= 25
        assert solution.optimal


@settings(max_examples=15)
@given(st.tuples(sides, st.integers(2, 7)), st.booleans(), st.integers(0, 2**32))
def test_placing_solves_any_board(shuffled, shape, turn, seed):
    shape = shape[::-1] if turn else shape
    [tiles] = shuffled(shape, 1, seed)
    moves, _ = constructing.place(tiles, as_goal(None, shape), NEVER)
    assert reduce(Board.move, moves, Board(tiles, shape)).is_solved


@settings(max_examples=30)
@given(st.tuples(sides, sides), st.integers(1, 60), st.integers(0, 2**32))
def test_shortening_ends_on_the_same_board(shape, depth, seed):
    board, walk = scramble(shape, depth, seed)
    moves, _ = constructing.shorten(as_goal(None, shape).tiles, shape, walk, NEVER)
    assert len(moves) <= len(walk)
    assert reduce(Board.move, moves, Board.goal(shape)) == board


def test_shortening_takes_out_a_detour():
    three_turns = [1, 3, 0, 2] * 3  # of a 2x2 block, which leave it as it was
    moves, _ = constructing.shorten(
        as_goal(None, (5, 5)).tiles, (5, 5), [*three_turns, 3, 3], NEVER
    )
    assert moves == [3, 3]


def test_5x5_solutions_stay_within_reach_of_the_published_optimum(replay, published):
    boards, lengths = (column[:4] for column in published("korf_felner50.txt"))
    solutions = solve_many(boards, time_limit=0)  # no search could succeed anyway
    found = [replay(*pair) for pair in zip(solutions, boards, strict=True)]
    assert all(ours >= best for ours, best in zip(found, lengths, strict=True))
    assert sum(found) < 1.12 * sum(lengths)


def test_a_crowd_with_no_time_is_still_solved(replay, shuffled):
    boards = [Board(tiles) for tiles in shuffled((4, 4), 20)]
    for board, solution in zip(boards, solve_many(boards, time_limit=0), strict=True):
        replay(solution, board)
        assert not solution.optimal


def test_a_deep_board_has_no_distance(shuffled):
    with pytest.raises(ValueError, match=r"6x6 board is too large to prove.*at least \d+"):
        distance(shuffled((6, 6), 1)[0])


def test_distances_marks_what_it_cannot_prove(shuffled):
    shallow = [scramble(5, depth, 0)[0] for depth in (1, 7, 40)]
    tiles = np.vstack([shuffled((5, 5), 2), [board.tiles for board in shallow]])
    assert distances(tiles, 5).tolist() == [-1, -1, 1, 7, distance(shallow[-1])]
