import pytest


@pytest.fixture(autouse=True)
def solve_plays_at_once(monkeypatch):
    monkeypatch.setattr("slide_env.play.game._SECONDS_A_MOVE", 0)
