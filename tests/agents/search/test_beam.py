import pickle
import subprocess
import sys
import tracemalloc
import types
import warnings
from functools import reduce

import numpy as np
import psutil
import pytest
from tiny import agent_of, trainer, uniform_tiles

from slide_agents import astar, beam_search, evaluate, load
from slide_agents.search.beam import search_many
from slide_env import Board, distance
from slide_env.goals import as_goal
from slide_env.solver import distances


def search(tiles, shape, width, limit=200, asked=None):
    """A beam that ranks by Manhattan distance."""

    def heuristic(boards):
        if asked is not None:
            asked.append(list(map(bytes, boards)))
        return as_goal(None, shape).manhattan(boards)

    return search_many(tiles, as_goal(None, shape), heuristic, width, limit)


def test_a_beam_that_holds_every_board_is_a_breadth_first_search():
    tiles = uniform_tiles((2, 3), 40)
    attempts = search(tiles, (2, 3), 360)
    for index, row in enumerate(tiles):
        board = Board(row, (2, 3))
        moves = attempts.solution(index, board).moves
        assert reduce(Board.move, moves, board).is_solved
        assert len(moves) == distance(board)


def test_it_counts_the_boards_it_evaluates_and_evaluates_none_twice():
    asked = []
    attempts = search(uniform_tiles((2, 3), 1), (2, 3), 360, asked=asked)
    evaluated = [board for layer in asked for board in layer]
    assert attempts.nodes[0] == len(evaluated) == len(set(evaluated)) > 20


def test_no_more_than_the_width_is_expanded():
    asked = []
    search(uniform_tiles((4, 4), 1), (4, 4), 5, limit=30, asked=asked)
    assert 5 < max(map(len, asked)) <= 3 * 5


def test_boards_in_a_batch_do_not_affect_one_another():
    tiles = uniform_tiles((3, 3), 6)[[0, 1, 2, 3, 4, 5, 0]]
    together = search(tiles, (3, 3), 100_000, limit=20)
    assert 0 < together.solved.sum() < len(tiles)
    narrow = search(tiles, (3, 3), 20, limit=30)
    for index in range(len(tiles)):
        alone = search(tiles[index : index + 1], (3, 3), 20, limit=30)
        for fact in ("solved", "lengths", "nodes"):
            assert getattr(alone, fact)[0] == getattr(narrow, fact)[index]


@pytest.mark.parametrize("shape", [(2, 2), (3, 4), (4, 4), (2, 7)])
def test_any_size_is_solved_by_valid_moves(shape):
    for row in uniform_tiles(shape, 3):
        board = Board(row, shape)
        solution = beam_search(board, as_goal(None, shape).manhattan, 500)
        assert solution.solved
        assert reduce(Board.move, solution.moves, board).is_solved


@pytest.mark.parametrize("width", [1, 4])
def test_a_heuristic_is_scored_as_beam_search_plays_it(width):
    asked = []

    def exact(tiles):
        asked.append(len(tiles))
        return distances(tiles, (2, 3))

    report = evaluate(heuristic=exact, size=(2, 3), beam_width=width)
    assert report.summary()["solved_optimally"] == 359
    assert sum(row.nodes for row in report.rows) == sum(asked)
    row = report.rows[0]
    solution = beam_search(row.board, exact, width)
    assert (str(solution), solution.nodes) == (row.moves, row.nodes)
    short = evaluate(heuristic=exact, beam_width=width, env_kwargs={"size": (2, 3), "max_steps": 5})
    assert max(row.optimal for row in short.rows if row.solved) == 5
    with pytest.raises(ValueError, match="cannot set observation"):
        evaluate(heuristic=exact, env_kwargs={"observation": "onehot"})


def test_width_one_never_undoes_and_reports_its_loops():
    rows = evaluate(heuristic=as_goal(None, (3, 3)).manhattan).rows
    assert not any(undo in row.moves for row in rows for undo in ("UD", "DU", "LR", "RL"))
    assert all(row.solved != row.looped for row in rows)
    assert sum(row.looped for row in rows) > 100


def test_an_agent_searches_by_its_own_heuristic():
    agent, board = load("4x4"), Board(uniform_tiles((4, 4), 1)[0])
    assert beam_search(board, agent.heuristic, 8) == agent.solve(board, 8)
    assert evaluate(heuristic=agent_of(trainer()).heuristic).summary()["size"] == "2x3"


def test_a_step_limit_that_is_never_reached_changes_nothing():
    usual, endless = (agent_of(trainer(gamma=0.99, max_steps=n)) for n in (None, 10**9))
    tiles = uniform_tiles((2, 3), 10)
    assert (usual.heuristic(tiles) == endless.heuristic(tiles)).all()
    assert np.array_equal(usual.play(tiles, 16).moves, endless.play(tiles, 16).moves)


def test_search_rescues_a_weak_agent(novice_run):
    agent, tiles = load(novice_run), uniform_tiles((3, 3), 20)
    assert agent.play(tiles).solved.sum() < 5
    wide = agent.play(tiles, 512)
    assert wide.solved.sum() > 15
    for index in np.flatnonzero(wide.solved):
        board = Board(tiles[index])
        assert reduce(Board.move, wide.solution(index, board).moves, board).is_solved


def test_search_needs_no_torch_and_an_agent_never_loads_the_solver():
    code = (
        "import sys, slide_agents; board = [8, 6, 7, 2, 5, 4, 3, 0, 1]; "
        "assert slide_agents.beam_search(board, lambda tiles: tiles[:, 0], 10**5).solved; "
        "assert 'torch' not in sys.modules; "
        "assert slide_agents.load('3x3').solve(board, 16).solved; "
        "assert not [name for name in sys.modules if name.startswith('slide_env.solver')]; "
        # The local network's kernels lie in the solver's package, so the rest of it is emptied.
        "import slide_env.solver; known = set(sys.modules); "
        "[vars(sys.modules[n]).clear() for n in known if n.startswith('slide_env.solver.')]; "
        "assert slide_agents.load('any-size').solve(board, 16).solved; "
        "new = [n for n in sys.modules.keys() - known if n.startswith('slide_env.solver')]; "
        "assert all(name.startswith('slide_env.solver.local') for name in new)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_beam_is_stopped_before_it_outgrows_the_free_memory(monkeypatch):
    free, board, rng = 80 << 20, Board(uniform_tiles((4, 4), 1)[0]), np.random.default_rng(0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(available=free))
    assert beam_search(board, as_goal(None, (4, 4)).manhattan, 2000).solved
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="width=2,000 needs about"):
            beam_search(board, lambda tiles: rng.random(len(tiles)), 2000)
        assert free / 4 < tracemalloc.get_traced_memory()[1] < free
    finally:
        tracemalloc.stop()


def test_wrapping_an_agents_heuristic_changes_no_search_in_silence():
    def wrapped(agent):
        return lambda tiles: agent.heuristic(tiles)

    board, usual, local = Board(uniform_tiles((3, 3), 1)[0]), load("3x3"), load("any-size")
    with warnings.catch_warnings(action="error"):
        assert beam_search(board, wrapped(usual), 4) == beam_search(board, usual.heuristic, 4)
        assert astar(board, wrapped(local.for_size(3))) == astar(board, local.heuristic)
    with pytest.warns(UserWarning, match="general beam search"):
        beam_search(board, wrapped(local.for_size(3)), 4)

    other = usual.for_goal("blank-first")
    with pytest.warns(UserWarning, match='goal "blank-first", but the search is for "blank-last"'):
        astar(board, wrapped(other), max_nodes=100)
    with warnings.catch_warnings(action="error"):
        named = beam_search(board, wrapped(other), 4, goal="blank-first")
        assert named == beam_search(board, pickle.loads(pickle.dumps(other.heuristic)), 4)
        assert named == beam_search(board, usual.heuristic.for_goal("blank-first"), 4)
