"""numba's disk cache is used where it works, and never gives the code of an older source."""

import contextlib
import os
import runpy
import shutil
import subprocess
import sys
import types

import numba
import pytest

SOURCE = """
from slide_env._utils.jit import kernel

@kernel
def factor():
    return {}

@kernel
def scale(number):
    return factor() * number
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Defines the kernel anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setitem(sys.modules, "scaling", types.ModuleType("scaling"))
    (tmp_path / "scaling.py").write_text(SOURCE.format(2))
    return lambda: runpy.run_path(str(tmp_path / "scaling.py"), run_name="scaling")["scale"]


def came_from_disk(kernel):
    assert kernel(21) == 42
    return bool(kernel.stats.cache_hits)


@contextlib.contextmanager
def machine_code_cannot_be_written(error):
    replace = os.replace

    def replace_only_an_index(old, new):
        if str(new).endswith(".nbc"):
            raise error
        replace(old, new)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace_only_an_index)
        yield


def test_a_kernel_is_compiled_once(load):
    assert [came_from_disk(load()) for _ in range(2)] == [False, True]


def test_a_change_in_an_indirect_import_is_noticed(tmp_path):
    # Python takes this for a package of ours, and no file of the real ones is touched.
    (package := tmp_path / "slide_agents").mkdir()
    (package / "__init__.py").touch()
    (package / "middle.py").write_text("from slide_agents import far\nFACTOR = far.FACTOR\n")
    (package / "near.py").write_text(
        "from slide_agents.middle import FACTOR\n" + SOURCE.format("FACTOR")
    )
    command = [sys.executable, "-c", "from slide_agents.near import scale; print(scale(1))"]
    for factor in (2, 30):
        (package / "far.py").write_text(f"FACTOR = {factor}")
        assert int(subprocess.check_output(command, cwd=tmp_path)) == factor


def test_a_failed_write_never_brings_back_old_code(load, tmp_path):
    assert load()(1) == 2
    (tmp_path / "scaling.py").write_text(SOURCE.format(30))
    with machine_code_cannot_be_written(OSError("No space left on device")):
        assert load()(1) == 30
    assert load()(1) == 30


def test_an_interrupted_write_never_brings_back_old_code(load, tmp_path):
    assert load()(1) == 2
    (tmp_path / "scaling.py").write_text(SOURCE.format(30))
    with machine_code_cannot_be_written(KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        load()(1)
    assert load()(1) == 30


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"rubbish"])
def test_a_file_that_cannot_be_read_is_replaced(load, tmp_path, pattern, damage):
    came_from_disk(load())
    for file in tmp_path.rglob(pattern):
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
