"""The names of files that users give, and writing a file whole or not at all."""

import contextlib
import glob
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from slide_env._utils.checks import refuse

KEPT = "kept-*-" + "[0-9a-f]" * 16 + "*"
_PAUSES = (0.05, 0.2, 0.75, 2, 5)
_NAME_KEPT = 50  # characters, so that a scratch name fits wherever the file's own does


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        raise refuse("path", "the name of a file", path)
    return Path(path).expanduser()


def is_kept(path: object) -> bool:
    """Whether this is a run's copy of an input, which is checked once, as the run begins."""
    return isinstance(path, str | Path) and Path(path).match(KEPT)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an error that may not, such as a full disk's."""
    try:
        yield
    except OSError as error:
        cause = f"cannot write {path}: {error.strerror or error}"
        raise (OSError(error.errno, cause) if error.errno else OSError(cause)) from error


def write_atomically(path: Path, *parts: bytes | memoryview, retry: bool = True) -> None:
    """Replace `path` with `parts`, so that it is whole whenever the process or the machine dies.

    `retry` waits some seconds for Windows, which refuses while anyone has the file open.
    """
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe is written to, and a folder refuses
            path.write_bytes(b"".join(parts))
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{target.name[:_NAME_KEPT]}.{secrets.token_hex(4)}.part")
        try:
            with scratch.open("xb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            with contextlib.suppress(OSError):  # a new file has no mode, and some disks have none
                shutil.copymode(target, scratch)
            for seconds in _PAUSES if retry else ():
                with contextlib.suppress(PermissionError):
                    scratch.replace(target)
                    return
                time.sleep(seconds)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def leftovers(path: Path) -> list[Path]:
    """The scratch files of writers that were killed. Remove them only under a lock."""
    return list(path.parent.glob(f".{glob.escape(path.name[:_NAME_KEPT])}.*.part"))
