from functools import reduce

import numpy as np
import pytest
from reference import reference_file

from slide_env import Board
from slide_env.goals import as_goal
from slide_env.rng import SplitMix64
from slide_env.scrambling import uniform


@pytest.fixture(scope="session")
def replay():
    """Plays a solution by the rules, and gives its length."""

    def replay(solution, board):
        assert solution.board == board
        assert solution.solved
        assert reduce(Board.move, solution.moves, board).is_solved
        return len(solution.moves)

    return replay


@pytest.fixture(scope="session")
def shuffled():
    """Gives evenly drawn boards as `(count, cells)`."""

    def shuffled(shape, count, seed=0):
        stream = SplitMix64(seed)
        return np.array([uniform(as_goal(None, shape), stream) for _ in range(count)], np.uint8)

    return shuffled


@pytest.fixture(scope="session")
def published():
    """Gives a reference file's boards, with the blank last in the goal, and their lengths."""

    def published(name):
        rows = [line.split() for line in reference_file(name).read_text().splitlines()]
        tiles = [np.array(row[1:-1], int) for row in rows]
        if name != "hardest.txt":
            tiles = [-board[::-1] % len(board) for board in tiles]
        return [Board(board) for board in tiles], [int(row[-1]) for row in rows]

    return published
