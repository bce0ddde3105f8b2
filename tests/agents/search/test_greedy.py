"""`play_out` makes the moves that it is given, and ends a loop soon after it begins."""

import numpy as np
import pytest

from slide_agents.search.greedy import play_out
from slide_env import Board, scramble
from slide_env.env.config import EnvConfig


@pytest.mark.parametrize("lead", [0, 5, 1025, 1100])
@pytest.mark.parametrize(("circle", "period"), [("UD", 2), ("ULDR", 12), ("UULLDDRR", 56)])
def test_a_loop_is_noticed_within_two_rounds(lead, circle, period):
    start = board = Board([*range(224, 0, -1), 0], 15)  # far from the goal, with the blank at home
    moves = scramble(15, 1200, rng=3)[1][:lead]
    for move in moves:
        board = board.move(move)
    row, col = divmod(board.tiles.index(0), 15)
    letters = circle.translate(str.maketrans("UD", "DU") if row > 7 else {})
    letters = letters.translate(str.maketrans("LR", "RL") if col > 7 else {})
    script = iter(moves + ["UDLR".index(letter) for letter in letters] * 2000)
    tiles, config = np.array([start.tiles], np.uint8), EnvConfig(size=15, mask_undo=True)
    game = play_out(lambda *_: [next(script)], tiles, config, deterministic=True)
    assert (game.looped[0], game.reasons) == (True, {})
    assert lead + period <= game.lengths[0] <= lead + 1 + 2 * period
