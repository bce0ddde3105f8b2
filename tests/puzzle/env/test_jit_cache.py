"""numba's disk cache is used where it works, and costs only a compilation where it does not."""

import runpy
import shutil
import sys
import types

import numba
import pytest

SOURCE = """
from slide_env._utils.jit import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Defines the kernel anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, "doubling", types.ModuleType("doubling"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "doubling.py"), run_name="doubling")["double"]


def came_from_disk(kernel):
    assert kernel(21) == 42
    return bool(kernel.stats.cache_hits)


def test_a_kernel_is_compiled_once(load):
    assert [came_from_disk(load()) for _ in range(2)] == [False, True]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"rubbish"])
def test_a_damaged_cache_is_mended(load, tmp_path, pattern, damage):
    came_from_disk(load())
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [came_from_disk(load()) for _ in range(2)] == [False, True]


def test_no_folder_is_writable(load, tmp_path, monkeypatch):
    # A file where the folder should go stops even root, and works on every system.
    blocker = tmp_path / "__pycache__"
    blocker.touch()
    monkeypatch.setattr(
        "numba.core.caching.AppDirs", lambda **_: types.SimpleNamespace(user_cache_dir=str(blocker))
    )
    assert [came_from_disk(load()) for _ in range(2)] == [False, False]


def test_the_folder_stops_being_writable(load, tmp_path):
    kernel = load()
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()
    assert not came_from_disk(kernel)
