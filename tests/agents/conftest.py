import pytest
from tiny import ROLLOUT, TINY

from slide_agents import train


@pytest.fixture(scope="session")
def novice_run(tmp_path_factory):
    """A 3x3 run that has barely begun to learn."""
    folder = tmp_path_factory.mktemp("novice")
    train(**TINY | {"size": 3}, steps=20 * ROLLOUT, out=folder, quiet=True)
    return folder
