"""Copies of the files that an agent or a run needs, kept in its own folder.

A copy is named by its contents. So it never replaces another run's, and two runs' settings are
equal only if their inputs are.
"""

import hashlib
import re
from pathlib import Path

from slide_env._utils.files import write_atomically

_COPY = re.compile(r"kept-\w+-[0-9a-f]{16}(\.\w+)?")


def copy_name(kind: str, source: Path) -> str:
    if _COPY.fullmatch(source.name):
        return source.name
    digest = hashlib.sha256()
    for file in _files(source):
        digest.update(file.relative_to(source).as_posix().encode(errors="replace"))
        digest.update(file.read_bytes())
    suffix = source.suffix if source.is_file() and source.suffix[1:].isalnum() else ""
    return f"kept-{kind}-{digest.hexdigest()[:16]}{suffix}"


def keep(kind: str, source: Path, folder: Path) -> Path:
    """Copy a file, or a folder's pictures, into `folder`."""
    target = folder / copy_name(kind, source)
    for file in _files(source):
        if not (copy := target / file.relative_to(source)).exists():
            write_atomically(copy, file.read_bytes())
    return target


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    from slide_env.render import photos

    return photos.files_in(source)
