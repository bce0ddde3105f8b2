import threading

import pytest

from slide_env import Solution


@pytest.fixture(autouse=True)
def solve_plays_at_once(monkeypatch):
    monkeypatch.setattr("slide_env.play.game.SECONDS_PER_MOVE", 0)


@pytest.fixture
def solve_stalls_after_one_move(monkeypatch, solve_plays_at_once):
    monkeypatch.setattr("slide_env.play.game.SECONDS_PER_MOVE", 1000)
    monkeypatch.setattr("slide_env.play.game.SECONDS_PER_SOLUTION", 1e6)


@pytest.fixture
def no_solver(monkeypatch):
    """For tests in which a real search would only take time."""
    monkeypatch.setattr("slide_env.solver.solve", lambda board, **options: Solution("UD"))


@pytest.fixture(autouse=True)
def no_search_outlives_its_test():
    yield
    for thread in threading.enumerate():
        if thread.name == "slide-play":
            thread.join()
