"""Published reference data, which lives beside the checkout and is not part of the project."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


def reference_file(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"the reference data {name} is not in ../shared/data")
    return path
