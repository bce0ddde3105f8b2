"""The guard on outputs: they never replace a run's own files, the package or a command's inputs."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from slide_agents.files import storage
from slide_env._utils.files import as_path, write_atomically

_SIGNS_OF_A_RUN = (*storage.SIGNS_OF_A_RUN, storage.LOCK)
_RUN_FILES = (*storage.RUN_FILES, storage.LOCK)
_PACKAGE = Path(__file__).resolve().parents[1]


def write_output(path: Any, data: bytes) -> None:
    check_outputs({"path": as_path(path)})
    write_atomically(as_path(path), data)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Any] = ()) -> None:
    """Refuse an option's file if it cannot or must not be written.

    `inputs` name files, folders of pictures or agents. Any that name none of these are skipped.
    """
    read = [file for name in inputs if name for file in _files_of(name) if file.is_file()]
    taken: dict[Path, str] = {}
    for option, given in outputs.items():
        if given is None:
            continue
        path = given.expanduser()
        real = Path(os.path.realpath(path))
        # A run may hold a link to a file elsewhere, and a link elsewhere may lead into a run.
        owner = _owner(real) or _owner(path.parent.resolve() / path.name) or taken.get(real)
        if owner or (path.is_file() and any(map(path.samefile, read))):
            raise ValueError(f"{option} would overwrite {path}, which is {owner or 'an input'}")
        if path.is_dir():
            raise ValueError(f"{option} must name a file, but {path} is a folder")
        # A pipe or a device is written to. A file is replaced, which needs its folder too.
        folder = next(parent for parent in real.parents if parent.exists())
        places = [folder] if not path.exists() else [path, folder] if path.is_file() else [path]
        if not folder.is_dir() or not all(os.access(place, os.W_OK) for place in places):
            raise PermissionError(f"{option}: {path} cannot be written")
        taken[real] = f"the file of {option}"


def _owner(path: Path) -> str | None:
    if path.is_relative_to(_PACKAGE):
        return "a part of the slide-env package"
    for part in (path, *path.parents):  # a run's names are its own even before it writes them
        is_run = any((part.parent / name).exists() for name in _SIGNS_OF_A_RUN)
        if is_run and any(fnmatchcase(part.name.lower(), pattern) for pattern in _RUN_FILES):
            return f"a file of the run in {part.parent}"
    return None


def _files_of(name: Any) -> Iterator[Path]:
    from slide_env.render import photos

    with contextlib.suppress(OSError, ValueError, KeyError):  # it may be no path, as a board is
        path = Path(name).expanduser()
        if not any((path / sign).exists() for sign in _SIGNS_OF_A_RUN):
            yield from photos.files_in(path) if path.is_dir() else [path]
        weights = storage.locate(name)
        if weights.suffix != ".safetensors":
            return
        yield from filter(_owner, weights.parent.iterdir())
        if image := storage.read_metadata(weights)["spec"]["env_kwargs"].get("image"):
            yield from _files_of(weights.parent / image)
