import threading

import pytest


@pytest.fixture(autouse=True)
def solve_plays_at_once(monkeypatch):
    monkeypatch.setattr("slide_env.play.game._SECONDS_A_MOVE", 0)


@pytest.fixture(autouse=True)
def no_search_outlives_its_test():
    yield
    for thread in threading.enumerate():
        if thread.name == "slide-play":
            thread.join()
