"""The widget's Python half. test_browser.py drives the whole of it."""

import json

import numpy as np
import pytest

from slide_env import Action
from slide_env.play import PuzzleWidget

from .doubles import TWO_AWAY, LastMoveAgent, outputs_of, until


def send(widget, command, *arguments):
    """Act as the page does: send a command, then poll for as long as the view is busy."""

    def exchange(command, *arguments):
        widget._handle_custom_msg({"command": command, "arguments": list(arguments)}, [])
        return json.loads(json.dumps(widget.get_state()["_view"], allow_nan=False))

    exchange(command, *arguments)
    return until(lambda: exchange("poll"), lambda view: not view["busy"])


def test_commands_from_the_page_play_the_game():
    widget = PuzzleWidget(board=TWO_AWAY)
    view = send(widget, "click", 1)
    assert widget.board == TWO_AWAY.move(Action.DOWN)
    assert view["tiles"] == [1, 0, 3, 4, 2, 6, 7, 5, 8]
    assert (view["moves"], view["best"], view["distance"]) == (1, "2", "3")
    assert view["sources"] == [4, -1, 2, 0]
    assert send(widget, "hint")["hint"] == Action.UP
    assert send(widget, "solve")["solved"]


def test_a_new_game_may_get_another_picture():
    widget = PuzzleWidget(2, seed=0, image=[np.full((9, 9), grey, np.uint8) for grey in (50, 200)])
    sheets = {send(widget, "new_game") and widget.get_state()["_sheet"] for _ in range(8)}
    assert len(sheets) == 2


def test_the_agents_opinion_follows_the_board():
    view = send(PuzzleWidget(board=TWO_AWAY, agent=LastMoveAgent()), "move", 2)
    assert view["probabilities"] == pytest.approx([0.15, 0.15, 0, 0.7])
    assert (view["value"], view["distance"]) == (3.5, "3")


def test_an_agent_that_gives_nan_does_not_break_the_page():
    agent = LastMoveAgent()
    agent.policy_value = lambda *_: (np.full((1, 4), np.nan), np.full(1, np.nan))
    assert send(PuzzleWidget(agent=agent), "poll")["probabilities"] is None


def test_refresh_shows_moves_made_from_python():
    widget = PuzzleWidget(board=TWO_AWAY)
    widget.game.move(Action.UP)
    widget.refresh()
    assert widget.get_state()["_view"]["tiles"] == TWO_AWAY.move(Action.UP).tiles


def test_the_still_board_is_an_output_of_its_own():
    live, still = outputs_of(PuzzleWidget(board=TWO_AWAY, label="<b>mine</b>"))
    assert set(live) == {"application/vnd.jupyter.widget-view+json", "text/plain"}
    assert TWO_AWAY._repr_html_() in still["text/html"]
    assert still["text/plain"] == str(TWO_AWAY)
    assert "mine" not in still["text/html"]
