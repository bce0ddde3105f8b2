"""What `solve`, `solve_many`, `distance` and `distances` accept, refuse and give back."""

import re
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from slide_env import Action, Board, distance, random_move, scramble, solve, solve_many, text
from slide_env.solver import distances, jobs, solving

NEAR = [[1, 2, 3], [4, 0, 6], [7, 5, 8]]
SWAPPED = [[2, 1, 3], [4, 5, 6], [7, 8, 0]]


@pytest.mark.parametrize(
    "given",
    [NEAR, Board(NEAR), np.ravel(NEAR), "1 2 3/4 0 6/7 5 8"],
    ids=lambda v: type(v).__name__,
)
def test_any_form_of_a_board_is_solved(given, replay):
    solution = solve(given)
    assert solution.moves == (Action.UP, Action.LEFT)
    assert replay(solution, Board(NEAR)) == distance(given) == 2
    assert solution.optimal
    assert solution.nodes > 0
    assert type(distance(given)) is int


@pytest.mark.parametrize("size", [2, 3, (3, 4), 4, 5, 15])
@pytest.mark.parametrize("time_limit", [None, 0])
def test_the_goal_takes_no_moves(size, time_limit):
    solution = solve(Board.goal(size), time_limit=time_limit)
    assert (solution.moves, solution.solved, solution.optimal) == ((), True, True)
    assert distance(Board.goal(size)) == 0


@pytest.mark.parametrize("size", [(2, 3), (2, 8), (8, 2), (4, 9), 4])
def test_an_observation_is_read_at_its_size(size, replay):
    env = gym.make("SlidePuzzle-v0", size=size, scramble_depth=6)
    observation, board = env.reset(seed=0)[0], env.unwrapped.board
    solutions = [solve(observation, size=size), *solve_many(observation[None], size=size)]
    assert [replay(solution, board) for solution in solutions] == [6, 6]
    assert distance(observation, size=size) == distance(board, size=size) == 6


@pytest.mark.parametrize("function", [solve, distance])
def test_a_size_that_is_not_the_boards_is_refused(function):
    with pytest.raises(ValueError, match="the board is 4x4, not 2x8"):
        function(Board.goal(4), size=(2, 8))


@pytest.mark.parametrize("function", [distance, text.prompt, random_move])
def test_the_advice_for_a_flat_board_works_where_there_is_no_size_argument(function):
    tiles = [1, 2, 3, 4, 0, 5]
    with pytest.raises(ValueError, match=re.escape("or Board(tiles, size=(rows, cols))")):
        function(tiles)
    function(Board(tiles, size=(2, 3)))


def test_mixed_sizes_come_back_in_order(replay):
    sizes = [4, 3, (2, 6), 5, 3, (4, 3), 4, 2]
    boards = [scramble(size, 5, seed)[0] for seed, size in enumerate(sizes)]
    solutions = solve_many(iter(boards))
    assert [replay(*pair) for pair in zip(solutions, boards, strict=True)] == [5] * len(sizes)
    assert solve_many([]) == []


def test_threads_get_the_same_answers_as_one(replay):
    boards = [scramble(size, 45, seed)[0] for seed in range(4) for size in (3, (3, 4), 4)]
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(solve, boards))
    for board, threaded, alone in zip(boards, solutions, solve_many(boards), strict=True):
        replay(threaded, board)
        assert threaded.moves == alone.moves


@pytest.mark.parametrize("function", [solve, distance])
def test_an_unsolvable_board_is_refused(function):
    with pytest.raises(ValueError, match=r"the board is unsolvable.*parity") as error:
        function(SWAPPED)
    assert "blank-first" not in str(error.value)
    with pytest.raises(ValueError, match='solvable under the goal "blank-first"'):
        function(range(16))


def test_a_batch_names_its_unsolvable_board():
    with pytest.raises(ValueError, match=r"boards\[2\].* is unsolvable"):
        solve_many([Board.goal(4), NEAR, SWAPPED])
    with pytest.raises(ValueError, match=r"tiles\[1\].* is unsolvable"):
        distances(np.reshape([NEAR, SWAPPED], (2, 9)), 3)


@pytest.mark.parametrize("boards", [Board(NEAR), "1 2/3 0", None])
def test_solve_many_wants_many(boards):
    with pytest.raises(ValueError, match="a sequence of boards"):
        solve_many(boards)


@pytest.mark.parametrize("time_limit", [-1, float("nan"), "1", True])
@pytest.mark.parametrize("function", [solve, distance])
def test_a_bad_time_limit_is_refused(function, time_limit):
    with pytest.raises(ValueError, match="time_limit must be"):
        function(NEAR, time_limit=time_limit)


@pytest.mark.parametrize(
    ("tiles", "cause"),
    [
        ([1, 2, 3, 0], "tiles must be one or more 2x2 boards"),
        ([[1, 2, 3, 4, 5, 0]], "2x2"),
        ([[1.5, 2.0, 3.0, 0.0]], "1.5"),
        ([[1, 2, 3, 0], [1, 1, 3, 0]], "tiles[1]: tile 1 is repeated"),
        ([[1, 2, 3, 256]], "256"),
    ],
)
def test_distances_checks_its_tiles(tiles, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        distances(tiles, 2)


@pytest.mark.parametrize("side", [3, 4, 5])
def test_distances_of_no_boards(side):
    assert distances(np.empty((0, side * side), np.uint8), side).shape == (0,)


def test_every_board_has_a_solution_before_the_long_proofs_begin(monkeypatch, replay):
    boards, solutions = {row: scramble(5, 9, row)[0] for row in range(3)}, {}

    def prove_none(search, goal, budget, clock):
        if budget > jobs.GLANCE:
            raise KeyboardInterrupt

    boards[3] = scramble(5, 999, 0)[0]
    monkeypatch.setattr(jobs, "prove", prove_none)
    with pytest.raises(KeyboardInterrupt):
        solving.solve_into(solutions, boards, None, 300)
    assert sorted(solutions) == [0, 1, 2, 3]
    assert all(replay(solutions[row], boards[row]) for row in solutions)
