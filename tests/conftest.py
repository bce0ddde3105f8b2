import os
import pkgutil
import signal
import sys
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
    yield
    for module in tmp_path.glob("*.py"):  # a later test may give its own the same name
        sys.modules.pop(module.stem, None)


# A run's tests and its picture take several times as long as a tiny run itself.
CURVES = "slide_agents.runs.log.plot_curves", "slide_agents.runs.loop.GreedyTest"


@pytest.fixture(scope="session", autouse=True)
def _cheaper_curves():
    from tiny import SmallTest

    real = {name: pkgutil.resolve_name(name) for name in CURVES}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in zip(CURVES, (lambda runs: mock.Mock(), SmallTest), strict=True):
            patch.setattr(name, value)
        yield real


@pytest.fixture
def with_learning_curves(monkeypatch, _cheaper_curves):
    for name, value in _cheaper_curves.items():
        monkeypatch.setattr(name, value)
