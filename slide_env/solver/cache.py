"""Tables that are built once and kept: in this process, and in the user's cache folder.

A file is the table's bytes, then a CRC-32 of its name and those bytes. Kernels trust what a table
holds, so a table whose meaning changes must change its name.
"""

import os
import threading
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from slide_env._utils.files import leftovers, write_atomically

loaded: dict[str, NDArray[np.uint8]] = {}
_locks: dict[str, threading.Lock] = {}

if hasattr(os, "register_at_fork"):  # a child has none of the threads that hold these
    os.register_at_fork(after_in_child=_locks.clear)


def table_path(name: str) -> Path:
    folder = os.environ.get("SLIDE_ENV_CACHE") or platformdirs.user_cache_dir("slide-env", False)
    return Path(os.path.expanduser(folder), f"{name}.table")  # noqa: PTH111 (Path's needs a home)


def cached_table(name: str, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
    """The bytes of the array that `build` makes, read-only. It is called only if it must be."""
    with _locks.setdefault(name, threading.Lock()):
        if name not in loaded:
            table = _read(table_path(name))
            loaded[name] = _build_once(table_path(name), build) if table is None else table
            loaded[name].flags.writeable = False
    return loaded[name]


def _build_once(path: Path, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
    """One process builds while the others wait. With no writable folder, each builds its own."""
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            # On Windows a lock that cannot be made looks like a held one, so try a file first.
            probe = path.with_suffix(f".{os.getpid()}")
            probe.touch()
            probe.unlink()
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        table = _read(path)  # another process may have built it while this one waited
        if table is None:
            table = np.ascontiguousarray(build()).reshape(-1).view(np.uint8)
            with suppress(OSError):
                for leftover in leftovers(path):
                    leftover.unlink()
                write_atomically(path, table.data, _checksum(path, table), retry=False)
    return table


def _read(path: Path) -> NDArray[np.uint8] | None:
    # Not mapped: Windows cannot replace a mapped file, and truncating one kills its readers.
    try:
        data = np.fromfile(path, np.uint8)
    except OSError:
        return None
    return data[:-4] if data[-4:].tobytes() == _checksum(path, data[:-4]) else None


def _checksum(path: Path, table: NDArray[np.uint8]) -> bytes:
    return zlib.crc32(table.data, zlib.crc32(path.name.encode())).to_bytes(4, "little")
