"""Writing results where they harm nothing: never over a run's own files, or over an input."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from slide_agents import storage
from slide_env._utils.files import write_atomically
from slide_env._utils.paths import as_path

_SIGNS_OF_A_RUN = (storage.WEIGHTS, storage.CHECKPOINT, storage.REPLACED, ".lock")
_OF_A_RUN = (
    *(*_SIGNS_OF_A_RUN, storage.MODEL_ZIP, "config.json", "start_boards.txt", "curve.png"),
    *("progress.csv", "progress.unsaved.csv", "progress.damaged-*.csv", "events.out.tfevents.*"),
    *("kept-image-*", "kept-from-*"),
)
_PACKAGE = Path(__file__).resolve().parent


def write_output(path: Any, data: bytes) -> None:
    check_outputs({"path": as_path(path)})
    write_atomically(as_path(path), data)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Any] = ()) -> None:
    """Refuse an option's file if it cannot or must not be written, and otherwise make its folder.

    `inputs` name files or agents. Any that name neither are passed over.
    """
    given = {option: path.expanduser() for option, path in outputs.items() if path is not None}
    replaces = any(map(Path.is_file, given.values()))
    read = [file for name in inputs if name and replaces for file in _files_of(name)]
    taken: dict[Path, str] = {}
    for option, path in given.items():
        real = Path(os.path.realpath(path))
        # A run may hold a link to a file elsewhere, and a link elsewhere may lead into a run.
        owner = _owner(real) or _owner(Path(os.path.realpath(path.parent), path.name))
        if path.is_file() and any(path.samefile(file) for file in read):
            owner = owner or "an input"
        if owner := owner or taken.get(real):
            raise ValueError(f"{option} would overwrite {path}, which is {owner}")
        if path.is_dir():
            raise ValueError(f"{option} must name a file, but {path} is a folder")
        taken[real] = f"the file of {option}"
    for option, path in given.items():
        # A pipe or a device is written to. A file is replaced, which takes its folder too.
        places = [path] * path.exists()
        if path.is_file() or not places:
            places.append(Path(os.path.realpath(path)).parent)
            places[-1].mkdir(parents=True, exist_ok=True)
        for place in places:
            if not os.access(place, os.W_OK):
                raise PermissionError(f"{option}: {path} cannot be written: {place} is read-only")


def _owner(path: Path) -> str | None:
    """A run's names are its own even before it has written them."""
    if path.is_relative_to(_PACKAGE):
        return "a part of the slide-env package"
    for part in (path, *path.parents):
        if _is_of_a_run(part) and any((part.parent / name).exists() for name in _SIGNS_OF_A_RUN):
            return f"a file of the run in {part.parent}"
    return None


def _is_of_a_run(path: Path) -> bool:
    return any(fnmatchcase(path.name.lower(), pattern) for pattern in _OF_A_RUN)


def _files_of(name: Any) -> Iterator[Path]:
    """The file of that name, and the files of the agent of that name."""
    with contextlib.suppress(OSError, ValueError, KeyError):  # it may be neither, as a board is
        yield from filter(Path.is_file, [Path(name).expanduser()])
        weights = storage.locate(name)
        image = storage.read_metadata(weights)["spec"]["env_kwargs"].get("image")
        yield from filter(Path.is_file, filter(_is_of_a_run, weights.parent.iterdir()))
        yield from pictures_in(image and weights.parent / image)


def pictures_in(image: Path | None) -> list[Path]:
    if image is None:
        return []
    from slide_env.render import photos

    image = image.expanduser()
    return [file for file in (image, *photos.files_in(image)) if file.is_file()]
