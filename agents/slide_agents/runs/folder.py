"""A run's folder: claiming it, and writing the files that describe the run."""

import contextlib
import itertools
import json
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Container, Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import slide_env
from slide_agents._utils.messages import notice, spell, spell_setting, words_of
from slide_agents.files import formats, storage
from slide_agents.settings.config import MAY_CHANGE, Options, TrainConfig, overridden, storable
from slide_env._utils.files import leftovers, write_atomically, writing
from slide_env.env.starts import given_starts
from slide_env.goals import as_goal
from slide_env.render import photos
from slide_env.rules import Tiles, as_shape

_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba")


class RunFolder:
    """Nothing in it changes until `begin`, so a run that fails at its start does no harm."""

    def __init__(self, path: Path, given: Options) -> None:
        self.path, self._given = path, given
        self.earlier_files = storage.run_files(path)
        self.has_begun = False
        self.replaced: Path | None = None

    def begin(self, config: TrainConfig, hardware: str, **more: Any) -> Options:
        """Make the folder this run's. The loop calls it just before the first checkpoint.

        It sets any old run aside, keeps copies of the inputs, and writes `config.json`.
        Returns the copies' names.
        """
        copies, boards = {}, {}
        for name in storage.INPUTS:
            value = getattr(config, name)
            if value is None or (name == "from_" and config.resume):
                copies[name] = value and value.removeprefix(f"{self.path}{os.sep}")
            elif name == "start_boards" or not isinstance(value, str):
                copies[name], boards[name] = storage.BOARDS[name], _read_boards(value, config)
            else:
                source, pool = _file_of(name, value), _pool_of(name, config)
                if name.endswith("image") and not config.resume:  # it may be an older run's copy
                    photos.check(photos.find(source, *pool))
                copies[name] = storage.keep(name.rstrip("_"), source, self.path, pool).name
        self.clear(config.overwrite, still_needed=copies.values())
        for name, tiles in boards.items():
            slide_env.write_boards(self.path / copies[name], tiles, goal=config.goal)

        given = storable(self._given | {name: copies[name] for name in boards})
        if config.resume:
            changes = {name: given[name] for name in MAY_CHANGE if name in given}
            given = overridden(storage.read_config(self.path / storage.CONFIG)["options"], changes)
        given = {name: value for name, value in given.items() if value is not None}
        versions = {"slide-env": slide_env.__version__, "python": platform.python_version()}
        record = {
            "format_version": formats.FORMAT_VERSION,
            "command": shlex.join(train_command(given)),
            "options": given,
            "settings": storable(vars(config)) | copies,
            "versions": versions | {name: metadata.version(name) for name in _PACKAGES},
            "system": f"{sys.platform} {platform.machine()}",
            "hardware": hardware,
        }
        self._write(record | more)
        return copies

    def finish(self) -> None:
        """The new run is complete, so the one that it replaced can go."""
        if self.replaced is not None:
            shutil.rmtree(self.replaced, ignore_errors=True)
            self.replaced = None

    def clear(self, overwrite: bool, still_needed: Container[str] = ()) -> None:
        """Take the folder over. Under `overwrite`, its old run moves aside."""
        for path in self.earlier_files if overwrite else ():
            if path.name.startswith("kept-") and path.name in still_needed:
                storage.keep("", path, self._aside())
            elif path.name == storage.PROGRESS:  # a spreadsheet may hold it open
                shutil.copy(path, self._aside())
            else:
                path.rename(self._aside() / path.name)
        self.has_begun = True

    def set_aside(self, seeds: Iterable[Path]) -> None:
        """Keep a request's old seeds until `finish`, and record that none is left to replace."""
        for seed in seeds:
            with _locked(seed):
                for path in storage.run_files(seed):
                    (target := self._aside() / seed.name).mkdir(exist_ok=True)
                    shutil.move(path, target)
        self._write(storage.read_config(self.path / storage.CONFIG) | {"replacing": False})

    def _write(self, record: Options) -> None:
        write_atomically(self.path / storage.CONFIG, json.dumps(record, indent=2).encode() + b"\n")

    def _aside(self) -> Path:
        self.replaced = self.replaced or new_numbered(self.path, "replaced-")
        return self.replaced


@contextlib.contextmanager
def claimed(given: Options) -> Iterator[RunFolder]:
    """The folder that `given` names, locked against other trainers."""
    out = given.get("out")
    if "WORLD_SIZE" in os.environ and os.environ.get("RANK", "0") != "0":
        yield RunFolder(Path(out or "").expanduser(), given)  # under torchrun, only rank 0 writes
        return
    path = new_numbered(Path("runs")) if out is None else Path(out).expanduser()
    if path.exists() and not path.is_dir():
        raise ValueError(f"{spell('out')} must be a folder, and {path} is a file")
    if seed := min(seeds_in(path).values(), default=None):
        raise ValueError(  # a run here would hide them
            f"{path} holds the runs of seeds: name one seed's folder, such as {seed}, "
            "or use slide-puzzle train --seeds"
        )
    is_new = out is None or not path.exists()
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)

    with _locked(path):
        formats.upgrade_folder(path)
        for leftover in leftovers(path / storage.CHECKPOINT):
            leftover.unlink()
        folder = RunFolder(path, given)
        refuse_to_replace(path, given)
        try:
            yield folder
        finally:
            if folder.replaced is not None:
                notice(f"the new run is unfinished, so the old one is kept in {folder.replaced}")
            if not folder.has_begun:
                for stray in set(path.glob(storage.EVENTS)) - set(folder.earlier_files):
                    stray.unlink()
                if is_new and not any(each.name != storage.LOCK for each in path.iterdir()):
                    shutil.rmtree(path, ignore_errors=True)


def seeds_in(folder: Path) -> dict[int, Path]:
    """The seeds' folders, whether they have begun or not. A run has none."""
    paths = [] if storage.run_files(folder) else folder.glob("seed-*/")
    return dict(sorted((int(path.name[5:]), path) for path in paths if path.name[5:].isdecimal()))


def refuse_to_replace(path: Path, given: Options) -> None:
    _refuse_other_files(path, files := storage.run_files(path))
    if files and not (given.get("resume") or given.get("overwrite")):
        raise ValueError(
            f"{path} already holds a run ({files[0].name}). Add "
            f"{spell_setting('resume', True)} to go on with it, "
            f"or {spell_setting('overwrite', True)} to replace it"
        )


def _refuse_other_files(folder: Path, files: list[Path]) -> None:
    """Names such as `config.json` are common, so they are ours only in the folder of a run."""
    if any((folder / sign).exists() for sign in storage.SIGNS_OF_A_RUN):
        return
    with contextlib.suppress(OSError, ValueError):
        storage.read_config(folder / storage.CONFIG)
        return
    for file in files:
        if file.name in storage.RUN_FILES:  # the other patterns match only names that we make
            raise ValueError(
                f"{file} is not a run's file, and training would replace it: "
                f"move it, or choose another {spell('out')}"
            )


def contents_of(name: str, value: Any, config: TrainConfig) -> object:
    """Something that is equal for two values of an input option if they hold the same."""
    if name.endswith("_boards"):
        return _read_boards(value, config).tobytes()
    return storage.copy_name(name.rstrip("_"), _file_of(name, value), _pool_of(name, config))


def train_command(options: Options) -> list[str]:
    words = [word for name, value in options.items() for word in words_of(name, value)]
    return ["slide-puzzle", "train", *words]


def _file_of(name: str, value: str) -> Path:
    return storage.locate(value) if name == "from_" else Path(value).expanduser()


def _pool_of(name: str, config: TrainConfig) -> storage.Pool:
    return (config.pool_size, config.pool_seed) if name == "image" else (None, None)


def _read_boards(boards: Any, config: TrainConfig) -> Tiles:
    shape = as_shape(config.size)
    return given_starts(as_goal(config.goal, shape), boards).pool.reshape(-1, *shape)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # A lock that is only a file would outlive a killed job, and keep it from being resumed.
    lock = FileLock(folder / storage.LOCK, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another trainer is at work in {folder}") from None
    except PermissionError as error:
        raise PermissionError(f"cannot write in {folder}: {error.strerror}") from error
    except (OSError, NotImplementedError):
        notice(f"{folder} cannot be locked, so take care to start only one trainer in it")
    try:
        yield
    finally:
        lock.release()


def new_numbered(parent: Path, prefix: str = "") -> Path:
    names = [path.name.removeprefix(prefix) for path in parent.glob(f"{prefix}*")]
    last = max((int(name) for name in names if name.isdecimal()), default=0)
    for number in itertools.count(last + 1):
        folder = parent / f"{prefix}{number:03}"
        with writing(parent):
            parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):  # another trainer was quicker
                folder.mkdir()
                break
    return folder
