"""The two searches, checked against published lengths, complete tables and each other."""

import _thread
import math
import threading
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mirroring import mirror_tables

from slide_env import Board, distance, rules, scramble, solve, solve_many
from slide_env._utils.threads import Clock, spread
from slide_env.arrays import moved
from slide_env.goals import as_goal
from slide_env.solver import all_boards, distances, pattern_search, patterns, proving, short_search
from slide_env.solver.search import NO_BUDGET, Search, run_each
from slide_env.solver.tables import layers, unpack

SHAPES = [(4, 4), (3, 4), (4, 3), (2, 6), (6, 2)]
EIGHTY = Board([[0, 12, 9, 13], [15, 11, 10, 14], [3, 7, 2, 5], [4, 8, 6, 1]])


def with_patterns(tiles, shape, limit=200):
    kernel = partial(pattern_search.run, patterns.databases(as_goal(None, shape)))
    return run_each(kernel, Search.of(tiles, limit), NO_BUDGET, Clock())


def with_conflicts(tiles, shape, limit=200):
    kernel = partial(short_search.run, short_search.tables_for(as_goal(None, shape)))
    return run_each(kernel, Search.of(tiles, limit), NO_BUDGET, Clock())


def estimates(searcher, tiles, shape):
    """A search that may make no move reports its heuristic as the bound."""
    return searcher(tiles, shape, limit=0).bounds


def test_korfs_hundred(replay, published):
    boards, lengths = published("korf100.txt")
    patterns.databases(as_goal(None, (4, 4)))  # or the first nodes are spent without them
    solutions = solve_many(boards)
    assert [replay(*pair) for pair in zip(solutions, boards, strict=True)] == lengths
    assert all(solution.optimal for solution in solutions)
    # Weaker databases, or a lost mirror look-up, would still be correct but many times slower.
    assert sum(solution.nodes for solution in solutions) < 3_000_000


@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 2)], ids=rules.shape_name)
def test_linear_conflicts_never_overestimate_on_any_board(shape):
    tiles, lengths = all_boards(shape)
    guesses, manhattan = (
        estimates(with_conflicts, tiles, shape),
        as_goal(None, shape).manhattan(tiles),
    )
    assert (manhattan <= guesses).all()
    assert (guesses <= lengths).all()
    assert (guesses > manhattan).any()


@pytest.mark.parametrize("searcher", [with_patterns, with_conflicts])
def test_no_heuristic_overestimates_a_published_board(searcher, published):
    for name in ("korf100.txt", "hardest.txt"):
        pairs = zip(*published(name), strict=True)
        tiles, lengths = zip(*[(b.tiles, n) for b, n in pairs if b.shape == (4, 4)], strict=True)
        assert (estimates(searcher, np.array(tiles, np.uint8), (4, 4)) <= lengths).all()


@given(st.sampled_from(SHAPES), st.integers(1, 300), st.integers(0, 2**32))
def test_the_patterns_never_overestimate_along_a_walk(shape, depth, seed):
    """A heuristic that is 0 at the goal and changes by 1 a move cannot overestimate."""
    path = [as_goal(None, shape).tiles[None].copy()]
    for move in scramble(shape, depth, seed)[1]:
        path.append(moved(path[-1], [move], shape))
    tiles = np.concatenate(path)
    guesses = estimates(with_patterns, tiles, shape)
    assert guesses[0] == 0
    assert (abs(np.diff(guesses)) == 1).all()
    assert (guesses >= as_goal(None, shape).manhattan(tiles)).all()


@pytest.mark.parametrize("shape", SHAPES, ids=rules.shape_name)
def test_pattern_search_agrees_with_breadth_first_search(shape):
    for depth, keys in enumerate(islice(layers(as_goal(None, shape)), 17)):
        found = with_patterns(unpack(keys[:: len(keys) // 300 + 1], math.prod(shape)), shape)
        assert found.solved.all()
        assert (found.bounds == depth).all()


@pytest.mark.parametrize("shape", SHAPES, ids=rules.shape_name)
def test_both_searches_find_the_same_moves(shape, replay):
    """The solution is the first in U, D, L, R, whatever finds it."""
    boards = [scramble(shape, 44, seed)[0] for seed in range(20)]
    found = with_conflicts(np.array([board.tiles for board in boards], np.uint8), shape)
    patterns.databases(as_goal(None, shape))
    for row, solution in enumerate(solve_many(boards)):
        replay(solution, boards[row])
        assert list(solution.moves) == found.solution(row)


def test_the_table_finds_those_moves_too(shuffled):
    tiles = shuffled((3, 3), 200)
    found = with_conflicts(tiles, (3, 3))
    moves = [list(solution.moves) for solution in solve_many(tiles)]
    assert moves == [found.solution(row) for row in range(200)]


def test_a_board_and_its_mirror_image_are_equally_far(shuffled):
    for shape in [(3, 4), (2, 6)]:
        tiles, (cells, names) = shuffled(shape, 300), mirror_tables(shape)
        assert (distances(tiles, shape) == distances(names[tiles[:, cells]], shape[::-1])).all()


def test_splitting_a_board_over_the_cores_changes_no_move(monkeypatch, shuffled, replay):
    boards = [Board(tiles) for tiles in shuffled((4, 4), 6)]
    patterns.databases(as_goal(None, (4, 4)))
    whole = solve_many(boards)
    monkeypatch.setattr(proving, "_ONE_CORE", 1)
    for board, one, split in zip(boards, whole, solve_many(boards), strict=True):
        replay(split, board)
        assert split.optimal
        assert split.moves == one.moves
        assert split.nodes != one.nodes


@pytest.mark.parametrize(("time_limit", "split_after"), [(0, 1), (0.005, 1), (0.005, 10**9)])
def test_out_of_time_gives_a_solution_that_is_not_called_optimal(
    time_limit, split_after, monkeypatch, replay
):
    monkeypatch.setattr(proving, "_ONE_CORE", split_after)
    monkeypatch.setattr("slide_env._utils.threads.CORES", 1)
    solution = solve(EIGHTY, time_limit=time_limit)
    assert replay(solution, EIGHTY) >= 80
    assert not solution.optimal
    with pytest.raises(ValueError, match=r"not proven within time_limit=0.*at least \d\d"):
        distance(EIGHTY, time_limit=time_limit)


def test_the_clock_runs_only_during_a_search(monkeypatch):
    now, done = [100.0], []
    monkeypatch.setattr("slide_env._utils.threads.time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr("slide_env._utils.threads.CORES", 1)

    def work(seconds, stop):
        now[0] += seconds
        done.append(seconds)

    clock = Clock(5)
    now[0] += 60  # building tables
    spread(work, [3], clock)
    assert clock.left == 2
    spread(work, [2, 1], clock)
    assert (clock.left, done) == (0, [3, 2])


def test_ctrl_c_stops_a_kernel():
    databases, ended = patterns.databases(as_goal(None, (4, 4))), threading.Event()
    endless = Search.of([[*range(1, 14), 15, 14, 0]])  # unsolvable, so only the flag can end it
    pattern_search.run(databases, endless, np.arange(0), 0, np.zeros(1, np.uint8))  # compiles it

    def work(rows, stop):
        threading.Timer(0.05, _thread.interrupt_main).start()
        pattern_search.run(databases, endless, rows, NO_BUDGET, stop)
        ended.set()

    with pytest.raises(KeyboardInterrupt):
        spread(work, [np.arange(1)], Clock())
    assert ended.wait(60)


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda job, stop: 1 / job, [2, 1, 0, 3], Clock())
