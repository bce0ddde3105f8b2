"""Stand-ins and waits that the tests of the game, the window and the widget share."""

import threading
import time
from unittest.mock import patch

import numpy as np

from slide_env import Board, Solution, solve

TWO_AWAY = Board([[1, 2, 3], [4, 0, 6], [7, 5, 8]])  # UP, LEFT


class LastMoveAgent:
    """Always likes the last of the valid moves, so its hints are not the solver's."""

    shape = (3, 3)

    def __init__(self):
        self.asked = []
        self.gives_up = False
        self.may_answer, self.may_judge = threading.Event(), threading.Event()
        self.may_answer.set()
        self.may_judge.set()

    def policy_value(self, boards, last_moves):
        self.may_judge.wait(60)
        probabilities = np.zeros((len(boards), 4), np.float32)
        for row, board in zip(probabilities, boards, strict=True):
            *others, liked = board.valid_moves()
            row[others], row[liked] = 0.3 / len(others), 0.7
        return probabilities, np.array([board.manhattan + 0.5 for board in boards], np.float32)

    def solve(self, board, beam_width):
        self.may_answer.wait(60)
        self.asked.append((board, beam_width))
        detour = board.valid_moves()[-1]
        if self.gives_up:
            return Solution([detour, detour.opposite], solved=False)
        return Solution([detour, detour.opposite, *solve(board).moves])


def until(poll, holds):
    """Poll until the result is as wanted. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + 120
    while not holds(result := poll()):
        assert time.monotonic() < deadline, result
        time.sleep(0.002)
    return result


def settle(game, **options):
    return until(lambda: game.update(**options), lambda view: not view.busy)


def outputs_of(widget):
    """What a notebook gets when it shows the widget."""
    with patch("slide_env.play.widget.publish_display_data") as publish:
        widget._ipython_display_()
    return [call.args[0] for call in publish.call_args_list]
