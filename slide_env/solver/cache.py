"""Tables that are built once and kept: in this process, and in the user's cache folder.

A file is the table's bytes, then a CRC-32 of its name and those bytes. Kernels trust what a table
holds, so a table whose meaning changes must change its name.
"""

import contextlib
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_env._utils.files import leftovers, write_atomically

_loaded: dict[str, NDArray[np.uint8]] = {}
_locks: dict[str, threading.Lock] = {}

if hasattr(os, "register_at_fork"):  # a child has none of the threads that hold these
    os.register_at_fork(after_in_child=_locks.clear)


def cache_folder() -> Path:
    if folder := os.environ.get("SLIDE_ENV_CACHE"):
        return Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's own raises with no home)
    import platformdirs

    return platformdirs.user_cache_path("slide-env", appauthor=False)


def is_loaded(name: str) -> bool:
    return name in _loaded


def is_stored(name: str) -> bool:
    return os.access(_path(name), os.R_OK)


def cached_table(name: str, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
    """The bytes of the array that `build` makes, read-only. It is called only if it must be."""
    if name not in _loaded:
        with _locks.setdefault(name, threading.Lock()):
            if name not in _loaded:
                table = _read_or_build(_path(name), build)
                table.flags.writeable = False
                _loaded[name] = table
    return _loaded[name]


def _path(name: str) -> Path:
    return cache_folder() / f"{name}.table"


def _read_or_build(path: Path, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
    if (table := _read(path)) is not None:
        return table
    with _sole_builder(path):
        if (table := _read(path)) is None:  # unless another process built it while we waited
            table = np.ascontiguousarray(build()).reshape(-1).view(np.uint8)
            _write(path, table)
    return table


@contextlib.contextmanager
def _sole_builder(path: Path) -> Iterator[None]:
    from filelock import FileLock

    with contextlib.ExitStack() as stack:
        # Where nothing can be written or locked, each process builds its own.
        with contextlib.suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # On Windows a lock that cannot be made looks like a held one, so try a file first.
            probe = path.with_suffix(f".{os.getpid()}")
            probe.touch()
            probe.unlink()
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def _checksum(path: Path, table: NDArray[np.uint8]) -> bytes:
    return zlib.crc32(table.data, zlib.crc32(path.name.encode())).to_bytes(4, "little")


def _read(path: Path) -> NDArray[np.uint8] | None:
    # Not mapped: Windows cannot replace a mapped file, and truncating one kills its readers.
    try:
        data = np.fromfile(path, np.uint8)
    except OSError:
        return None
    return data[:-4] if data[-4:].tobytes() == _checksum(path, data[:-4]) else None


def _write(path: Path, table: NDArray[np.uint8]) -> None:
    with contextlib.suppress(OSError):
        for leftover in leftovers(path):
            leftover.unlink()
        write_atomically(path, table.data, _checksum(path, table), retry=False)
