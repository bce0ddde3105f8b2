import subprocess
import sys
from functools import reduce

import numpy as np
import torch
from tiny import uniform_tiles

from slide_agents import load
from slide_agents.envs.torch_rules import TorchRules
from slide_agents.search.beam import beam_search
from slide_env import Board, distance
from slide_env.config import EnvConfig


def search(tiles, shape, width, limit=200, asked=None):
    """A beam that ranks by Manhattan distance."""
    rules = TorchRules(EnvConfig(size=shape, reward="manhattan"), torch.device("cpu"))

    def heuristic(boards):
        if asked is not None:
            asked.append(list(map(bytes, boards.numpy())))
        return rules.potential_of(boards)

    return beam_search(heuristic, rules, tiles, width, limit)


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
    narrow = search(tiles, (3, 3), 2000, limit=20)
    for index in range(len(tiles)):
        alone = search(tiles[index : index + 1], (3, 3), 2000, limit=20)
        assert (alone.solved[0], alone.lengths[0]) == (narrow.solved[index], narrow.lengths[index])


def test_search_rescues_a_weak_agent(novice_run):
    agent, tiles = load(novice_run), uniform_tiles((3, 3), 20)
    assert agent.play(tiles).solved.sum() < 5
    wide = agent.play(tiles, 512)
    assert wide.solved.sum() > 15
    for index in np.flatnonzero(wide.solved):
        board = Board(tiles[index])
        assert reduce(Board.move, wide.solution(index, board).moves, board).is_solved


def test_it_never_loads_the_solver():
    code = (
        "import sys, slide_agents; "
        "assert slide_agents.load('3x3').solve([8, 6, 7, 2, 5, 4, 3, 0, 1], 16).solved; "
        "assert not [name for name in sys.modules if name.startswith('slide_env.solver')]"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
