"""`solve` where no optimum is proven."""

import _thread
import subprocess
import sys
import threading

import numpy as np
import pytest

from slide_env import Board, rules, scramble, solve, solve_many
from slide_env.goals import as_goal
from slide_env.solution import why_not_solved
from slide_env.solver import constructing, guided, jobs
from slide_env.solver.local import beam
from slide_env.solver.solving import solve_into

NEVER = np.zeros(1, np.uint8)


@pytest.fixture
def with_less_effort(monkeypatch):
    monkeypatch.setattr(guided, "_USUAL_NODES", 100_000)
    monkeypatch.setattr(jobs, "BUDGET", 50_000)


@pytest.mark.usefixtures("with_less_effort")
@pytest.mark.parametrize("shape", [(2, 7), (5, 3), (14, 2), (6, 6)], ids=rules.shape_name)
@pytest.mark.parametrize("name", ["blank-first", "spiral", "any"])
def test_any_goal_gets_no_more_moves_than_construction_takes(shape, name, shuffled):
    end, tiles = shuffled(shape, 2, seed=len(name))
    goal = as_goal(Board(end, shape) if name == "any" else name, shape)
    if not goal.solvable(tiles):
        tiles[tiles.argsort()[[1, 2]]] = 2, 1
    board, turned = Board(tiles, shape), goal.to_standard.tiles(tiles)
    solution = solve(board, goal=goal.board)
    assert not why_not_solved(board, solution.moves, goal)
    placed = constructing.place(turned, goal.standard, NEVER)[0]
    assert len(solution.moves) <= len(constructing.shorten(turned, shape, placed, NEVER)[0])
    assert solution.lower_bound in range(goal.manhattan(tiles), len(solution.moves) + 1, 2)
    assert solve_many([board, board], goal=goal.board) == [solution] * 2


@pytest.mark.parametrize("shape", [(7, 7), (3, 12)], ids=rules.shape_name)
def test_a_beam_that_always_stalls_still_ends_on_the_goal(shape, shuffled, replay, monkeypatch):
    search, stalls = beam.search, []

    def cut_short(weights, goal, tiles, width, limit, stop):
        stalls.append(goal.shape)
        return search(weights, goal, tiles, width, 15, stop)

    monkeypatch.setattr(beam, "search", cut_short)
    board = Board(shuffled(shape, 1)[0], shape)
    replay(solve(board, time_limit=0), board)
    assert len(set(stalls)) == len(stalls) > 3


@pytest.mark.parametrize("size", [4, 5, 9])
def test_with_no_time_the_blank_makes_no_needless_trip_to_a_corner(size):
    goal = Board.goal(size, "spiral")
    boards = [goal, *map(goal.move, range(4))]
    solutions = solve_many(boards, goal="spiral", time_limit=0)
    assert [len(solution.moves) for solution in solutions] == [0, 1, 1, 1, 1]


def test_the_bound_and_the_length_enclose_the_published_optimum(replay, published):
    boards, lengths = (column[:2] for column in published("korf_felner50.txt"))
    for board, best, solution in zip(boards, lengths, solve_many(boards), strict=True):
        assert board.manhattan < solution.lower_bound <= best <= replay(solution, board) <= best + 4


@pytest.mark.usefixtures("with_less_effort")
def test_time_buys_wider_beams_for_every_board(shuffled, replay, monkeypatch):
    """The searches end when the memory does, so the clock plays no part."""
    monkeypatch.setattr(guided, "memory_a_core", lambda: 4 << 20)
    boards = [Board(shuffled((side, side), 1)[0]) for side in (6, 7)]
    quick, usual, patient = (solve_many(boards, time_limit=limit) for limit in (0, None, 1000))
    for board, *solutions in zip(boards, quick, usual, patient, strict=True):
        first, second, third = (replay(solution, board) for solution in solutions)
        assert first > third <= second
        assert solutions[2].nodes > solutions[1].nodes


def two_swaps():
    swapped = {1: 222, 222: 1, 223: 224, 224: 223}
    return Board(swapped.get(tile, tile) for tile in Board.goal(15).tiles)


@pytest.mark.parametrize(
    ("board", "most"), [(two_swaps(), 272), (scramble((2, 15), 200, 0)[0], 108)]
)
def test_with_no_time_construction_still_competes(board, most, replay):
    assert replay(solve(board, time_limit=0), board) <= most


@pytest.mark.usefixtures("with_less_effort")
def test_more_time_is_never_worse_and_buys_the_defaults_search_first(shuffled, monkeypatch):
    """On this clock a search takes one second, if it takes any."""

    def counted(work, items, clock):
        for item in items:
            if clock.left > 0:
                work(item, NEVER)
                clock.left -= 1

    monkeypatch.setattr(jobs, "spread", counted)
    monkeypatch.setattr(jobs, "prove", lambda *_: None)
    [tiles] = shuffled((6, 6), 1)
    solutions = [solve(tiles, time_limit=seconds) for seconds in range(3)]
    none, usual, wider = (len(solution.moves) for solution in solutions)
    assert none > usual >= wider
    assert solutions[1].moves == solve(tiles).moves


def test_ctrl_c_stops_a_wide_beam_and_keeps_the_best_so_far(shuffled, replay, monkeypatch):
    search, stopped = beam.search, threading.Event()

    def interrupted(weights, goal, tiles, width, limit, stop):
        if width <= 32:
            return search(weights, goal, tiles, width, limit, stop)
        if not pressed and pressed.setdefault("by", width) == width:
            _thread.interrupt_main()
        found = search(weights, goal, tiles, 1 << 16, limit, stop)
        if not found.solved:
            stopped.set()
        return found

    pressed, solutions, board = {}, {}, Board(shuffled((8, 8), 1)[0])
    monkeypatch.setattr(beam, "search", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve_into(solutions, {0: board}, None, 1000)
    assert stopped.wait(60)
    replay(solutions[0], board)


def test_it_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; import slide_env as s\n"
    code += "print(len(s.solve(s.scramble(6, 999, 0)[0], time_limit=0).moves) < 220)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True\n"
