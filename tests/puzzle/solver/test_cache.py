import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from slide_env import scramble, solve_many
from slide_env.goals import as_goal
from slide_env.solver import cache, patterns

TABLE = np.arange(1000, dtype=np.uint16)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SLIDE_ENV_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "loaded", {})
    return tmp_path / "cache"


class Builder:
    calls = 0

    def __call__(self):
        self.calls += 1
        return TABLE.copy()

    def load(self):
        """Ask for the table as a new process would."""
        cache.loaded.clear()
        assert (cache.cached_table("test", self).view(np.uint16) == TABLE).all()
        return self.calls


def test_a_table_is_built_once_and_is_read_only(folder):
    builder = Builder()
    assert [builder.load(), builder.load()] == [1, 1]
    assert {path.name for path in folder.iterdir()} - {"test.lock"} == {"test.table"}
    assert not cache.cached_table("test", builder).flags.writeable


def test_the_default_folder_is_the_users(monkeypatch):
    monkeypatch.setenv("SLIDE_ENV_CACHE", "")
    assert cache.table_path("test").is_absolute()
    assert "slide-env" in cache.table_path("test").parts


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: bytes(4),
        lambda data: data[:-1],
        lambda data: data + b"\0",
        lambda data: bytes(len(data)),
        lambda data: data[:700] + bytes([data[700] ^ 1]) + data[701:],
    ],
    ids=["empty", "four zeros", "cut short", "too long", "zeroed", "one bit"],
)
def test_a_damaged_table_is_rebuilt(folder, damage):
    builder, path = Builder(), folder / "test.table"
    builder.load()
    path.write_bytes(damage(path.read_bytes()))
    assert [builder.load(), builder.load()] == [2, 2]


def test_another_table_under_this_name_is_rebuilt(folder):
    cache.cached_table("other", lambda: TABLE[::-1])
    (folder / "other.table").rename(folder / "test.table")
    assert Builder().load() == 1


def test_with_no_writable_folder_the_table_lives_in_memory(folder):
    folder.write_text("a file where the folder should be")
    builder = Builder()
    builder.load()
    cache.cached_table("test", builder)
    assert builder.calls == 1
    assert builder.load() == 2


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()], ids=repr)
def test_a_write_that_fails_halfway_leaves_no_table(folder, monkeypatch, error):
    def fail(descriptor):
        assert not (folder / "test.table").exists()
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        if isinstance(error, OSError):
            Builder().load()
        else:
            with pytest.raises(KeyboardInterrupt):
                Builder().load()
    assert {path.name for path in folder.iterdir()} <= {"test.lock"}
    assert Builder().load() == 1


def test_threads_build_it_once():
    builder = Builder()
    with ThreadPoolExecutor(8) as pool:
        tables = list(pool.map(lambda _: cache.cached_table("test", builder), range(8)))
    assert builder.calls == 1
    assert all(table is tables[0] for table in tables)


def test_processes_build_it_once():
    code = """
import sys, time, numpy
from slide_env.solver.cache import cached_table

def build():
    print("built")
    time.sleep(0.3)
    return numpy.arange(5, dtype=numpy.uint8)

print("ready", flush=True)
sys.stdin.read()
print(cached_table("test", build).sum())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    children = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    words = []
    for child in children:
        with child:
            words += child.stdout.read().split()
    assert sorted(words) == ["10", "10", "10", "built"]


def test_shallow_4x4_boards_build_nothing(folder):
    solutions = solve_many(scramble(4, 24, seed)[0] for seed in range(20))
    assert all(solution.optimal for solution in solutions)
    assert not os.path.lexists(folder)


def test_a_fresh_build_gives_the_cached_databases(folder, monkeypatch):
    fresh = patterns.databases.__wrapped__(as_goal(None, (2, 6)))
    assert (folder / "patterns-2x6-v1.table").exists()
    monkeypatch.undo()
    for built, kept in zip(fresh, patterns.databases(as_goal(None, (2, 6))), strict=True):
        assert np.array_equal(built, kept)


def test_a_build_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(patterns, "free_memory", lambda: 1000)
    with pytest.raises(ValueError, match=r"3x4 solver's tables needs \d+ MiB of memory"):
        patterns.databases.__wrapped__(as_goal(None, (3, 4)))
