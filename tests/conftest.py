import os
import signal
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"
# Tables outlive a run of the tests, but stay out of the user's own cache.
os.environ["SLIDE_ENV_CACHE"] = str(Path(__file__).parents[1] / ".tables_cache")
# Tests run two at a time, and torch's threads spin when they share a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A job in the background starts with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def novice_run(tmp_path_factory):
    """A 3x3 run that has barely begun to learn."""
    from tiny import ROLLOUT, quick

    folder = tmp_path_factory.mktemp("novice")
    quick(size=3, network="mlp", steps=20 * ROLLOUT, out=folder)
    return folder


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _no_learning_curves():
    """Drawing one takes several times as long as a tiny run. `with_learning_curves` asks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slide_agents.training.log.plot_curves", lambda runs: mock.Mock())
        yield


@pytest.fixture
def with_learning_curves(monkeypatch):
    from slide_agents import plot_curves

    monkeypatch.setattr("slide_agents.training.log.plot_curves", plot_curves)
