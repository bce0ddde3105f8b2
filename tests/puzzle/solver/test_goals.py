"""Any goal: its reduction to a standard one, and optimality against a plain search."""

import pickle
from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slide_env import Action, Board, distance, rules, sample_boards, solve, solve_many
from slide_env._utils.threads import Clock
from slide_env.goals import as_goal
from slide_env.solver import all_boards, constructing, distances, patterns, short_search
from slide_env.solver.proving import prove
from slide_env.solver.search import NO_BUDGET, Search, run_each
from slide_env.solver.solving import optimal_play


def goals_of(*shapes):
    def shuffles(shape):
        return st.permutations(range(shape[0] * shape[1])).map(lambda tiles: Board(tiles, shape))

    return st.sampled_from(shapes).flatmap(shuffles)


def walked(goal, length, seed):
    rng, board, last = np.random.default_rng(seed), goal, None
    for _ in range(length):
        last = rng.choice([move for move in board.valid_moves() if move ^ 1 != last])
        board = board.move(last)
    return board


def near(goal, depth):
    """Each board's distance, by a search that knows only `Board.move`."""
    found, layer = {goal: 0}, [goal]
    for length in range(1, depth + 1):
        layer = {b.move(move) for b in layer for move in b.valid_moves()} - found.keys()
        found |= dict.fromkeys(layer, length)
    return found


@pytest.mark.parametrize(
    ("size", "name", "board"),
    [
        (3, "spiral", "1 2 3/8 0 4/7 6 5"),
        (4, "spiral", "1 2 3 4/12 13 14 5/11 0 15 6/10 9 8 7"),
        ((3, 2), "spiral", "1 2/0 3/5 4"),
        ((2, 3), "blank-first", "0 1 2/3 4 5"),
        (2, "blank-last", "1 2/3 0"),
    ],
)
def test_the_named_goals(size, name, board):
    assert Board.goal(size, goal=name) == Board.goal(size, board) == Board.parse(board)
    assert str(as_goal(board, rules.as_shape(size))) == name


@pytest.mark.parametrize("goal", ["snail", "1 2/3 0", 5, [1, 1, 2, 3, 4, 5, 6, 7, 0], ""])
def test_what_is_no_goal_is_refused_by_name(goal):
    with pytest.raises(ValueError, match=r"goal must be .*'spiral' or a 3x3 board"):
        solve("1 2 3/4 5 6/7 0 8", goal=goal)


@given(goals_of((2, 2), (3, 3), (4, 4), (2, 5), (5, 3)), st.integers(0, 30))
def test_the_standard_view_is_the_same_puzzle(board, length):
    goal = as_goal(board, board.shape)
    view, start = goal.to_standard, walked(board, length, length)

    def seen(one):
        return Board(view.tiles(np.array(one.tiles)), one.shape)

    assert seen(board) == goal.standard.board
    assert goal.standard.standard == goal.standard
    for move in start.valid_moves():
        assert seen(start.move(move)) == seen(start).move(view.actions[move])
    assert tuple(goal.from_standard.tiles(np.array(seen(start).tiles))) == start.tiles
    assert goal.solvable(np.array(start.tiles))
    assert as_goal(str(goal), board.shape) == goal == pickle.loads(pickle.dumps(goal))


def test_4x4_has_three_standard_goals():
    goals = [as_goal(np.roll(np.arange(16), cell), (4, 4)) for cell in range(16)]
    assert {goal.standard.blank for goal in goals} == {10, 14, 15}
    assert [goal.blank for goal in goals if goal.standard.is_default] == [0, 3, 12, 15]


@given(goals_of((2, 3), (3, 3), (4, 2), (3, 4), (4, 4), (3, 5)))
def test_solutions_are_as_short_as_a_plain_search_finds(goal):
    truth = near(goal, 5)
    boards = list(truth)
    for board, solution in zip(boards, solve_many(boards, goal=goal), strict=True):
        assert reduce(Board.move, solution.moves, board) == goal
        assert (len(solution.moves), solution.optimal) == (truth[board], True)
        assert (solution.goal or Board.goal(goal.shape)) == goal
    tiles = np.array([board.tiles for board in boards], np.uint8)
    lengths, marks = optimal_play(tiles, as_goal(goal, goal.shape))
    assert lengths.tolist() == list(truth.values())
    for board, own in zip(boards, marks, strict=True):
        best = [m for m in board.valid_moves() if truth.get(board.move(m), 99) < truth[board]]
        assert np.flatnonzero(own).tolist() == best


# Each kind of home: on the diagonal or off it, and in either pattern. 4x4 takes too long to build.
@pytest.mark.parametrize(("shape", "cell"), [((3, 4), 6), ((3, 4), 4), ((4, 3), 1), ((2, 6), 3)])
def test_the_pattern_databases_agree_with_a_search_without_them(shape, cell):
    goal = as_goal(np.roll(np.arange(12), cell), shape).standard
    tiles = np.array([walked(goal.board, 40, seed).tiles for seed in range(30)], np.uint8)
    kernel = partial(short_search.run, short_search.tables_for(goal))
    plain = run_each(kernel, Search.of(tiles), NO_BUDGET, Clock())
    patterns.databases(goal)
    found = prove(Search.of(tiles), goal)
    assert found.nodes.sum() < plain.nodes.sum() / 10
    assert [found.solution(row) for row in range(30)] == [plain.solution(row) for row in range(30)]


@settings(max_examples=20)
@given(goals_of((4, 4), (2, 7), (5, 3)))
def test_a_constructed_solution_ends_on_the_goal(board):
    goal = as_goal(board, board.shape)
    start = walked(board, 100, 0)
    moves, _ = constructing.place(np.array(start.tiles, np.uint8), goal, np.zeros(1, np.uint8))
    assert reduce(Board.move, moves, start) == board


def test_the_spirals_hardest_3x3_boards_need_30_moves():
    tiles, lengths = all_boards(3, goal="spiral")
    assert (lengths.max(), (lengths == 30).sum()) == (30, 148)
    assert (np.lexsort(tiles.T[::-1]) == np.arange(len(tiles))).all()
    assert (distances(tiles[::97], size=3, goal="spiral") == lengths[::97]).all()
    with pytest.raises(ValueError, match="from 1 to 30"):
        sample_boards(3, 1, 31, goal="spiral")


def test_an_unsolvable_board_names_the_goals():
    board = "1 2 3/0 8 4/7 6 5"
    with pytest.raises(ValueError, match=r'for the goal "blank-last".* --goal spiral'):
        solve(board)
    assert solve(board, goal="spiral").moves == (Action.LEFT,)
    with pytest.raises(ValueError, match=r'goal "spiral".*"blank-last" .* or "blank-first"'):
        distance("1 2 3/4 5 6/7 0 8", goal="spiral")
