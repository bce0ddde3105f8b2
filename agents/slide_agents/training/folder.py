"""A run's folder: claiming it, replacing its run, and its `config.json`. It needs no torch."""

import contextlib
import itertools
import json
import platform
import secrets
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

import slide_env
from slide_agents import inputs, storage
from slide_agents.messages import notice, spell, words_of
from slide_agents.migrations import FORMAT_VERSION
from slide_agents.training.config import Options, TrainConfig, settings_of
from slide_agents.training.files import CONFIG
from slide_env._utils.files import leftovers, scratch_path, write_atomically, writing

CSV, SPARE_CSV, CURVE = "progress.csv", "progress.unsaved.csv", "curve.png"
START_BOARDS, EVENTS = "start_boards.txt", "events.out.tfevents."
EVENTS_SUFFIX = ".slide"
_LOCK = ".lock"
_LOGS = (CSV, SPARE_CSV, CURVE)
_FILES = (storage.WEIGHTS, storage.MODEL_ZIP, storage.CHECKPOINT, *_LOGS, START_BOARDS, CONFIG)
_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba")


@contextlib.contextmanager
def claimed(out: str | None, resume: bool, overwrite: bool) -> Iterator[Path]:
    """The run's folder, held against other trainers. The lock ends with the process."""
    folder = _new_numbered(Path("runs")) if out is None else Path(out).expanduser()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{spell('out')} must be a folder, and {folder} is a file")
    if resume and not (folder / storage.REPLACED).is_dir():
        require_run(folder)
    is_ours = out is None or not folder.exists()
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            for name in (*_FILES, storage.REPLACED):
                remove(leftovers(folder / name))
            if put_back(folder):
                notice(f"the run in {folder} is the older one: its replacement never got going")
            if not (resume or overwrite) and (held := run_files(folder)):
                raise ValueError(
                    f"{folder} already holds a run ({held[-1].name}): add --resume to go on with "
                    "it, or --overwrite to replace it"
                )
            yield folder
    finally:
        if is_ours and all(path.name == _LOCK for path in folder.iterdir()):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()


def require_run(folder: Path) -> None:
    if not (folder / CONFIG).is_file():
        raise ValueError(f"there is no run to resume in {folder}: it holds no {CONFIG}")


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # A lock that is only a file would outlive a killed job, and bar its resuming from another node.
    lock = FileLock(folder / _LOCK, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another trainer is at work in {folder}") from None
    except PermissionError:
        with writing(folder):
            raise
    except (OSError, NotImplementedError):
        notice(f"{folder} cannot be locked, so take care to start only one trainer in it")
    try:
        yield
    finally:
        lock.release()


def _new_numbered(parent: Path) -> Path:
    taken = [int(path.name) for path in parent.glob("*") if path.name.isdecimal()]
    for number in itertools.count(max(taken, default=0) + 1):
        folder = parent / f"{number:03}"
        with writing(parent):
            parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


def event_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(f"{EVENTS}*") if path.suffix == EVENTS_SUFFIX)


def run_files(folder: Path) -> list[Path]:
    """The run's own files. Whatever else the user keeps there is left alone."""
    return event_files(folder) + [folder / name for name in _FILES if (folder / name).exists()]


def clear(folder: Path) -> None:
    for path in run_files(folder):
        # A spreadsheet may hold a log open. The new run drops the old rows once it can.
        with contextlib.suppress(*[OSError] * (path.name in _LOGS)):
            path.unlink()


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def set_aside(folder: Path) -> None:
    """Keep a copy of the run, which counts as the folder's run until `discard_replaced`."""
    scratch = scratch_path(folder / storage.REPLACED)
    with writing(folder):
        try:
            _copy_run(folder, scratch)
            scratch.rename(folder / storage.REPLACED)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def put_back(folder: Path) -> bool:
    """Undo an overwrite that is still unfinished. False if there is none."""
    if not (folder / storage.REPLACED).is_dir():
        return False
    clear(folder)
    _copy_run(folder / storage.REPLACED, folder)
    discard_replaced(folder)
    return True


def keep_replaced(folder: Path, its_inputs: Iterable[Path]) -> None:
    """Make the copy of the old run a run folder of its own."""
    if (replaced := folder / storage.REPLACED).is_dir():
        for path in its_inputs:
            inputs.keep("", path, replaced)
        kept = replaced.rename(folder / f"replaced-{secrets.token_hex(3)}")
        notice(f"the run was stopped early, so the one that it replaced is kept in {kept}")


def discard_replaced(folder: Path) -> None:
    if (replaced := folder / storage.REPLACED).is_dir():
        shutil.rmtree(replaced.rename(scratch_path(replaced)))


def _copy_run(source: Path, target: Path) -> None:
    for path in run_files(source):
        with contextlib.suppress(*[OSError] * (path.name in _LOGS)):
            write_atomically(target / path.name, path.read_bytes())


def write_config(
    folder: Path, options: Options, config: TrainConfig, copies: Options, hardware: str | None
) -> None:
    """`options` are what the user gave, and `copies` name the input files that the run keeps."""
    given = {name: value for name, value in options.items() if value is not None}
    stored = {
        "format_version": FORMAT_VERSION,
        "command": shlex.join(command(given)),
        "options": given,
        "settings": settings_of(config) | copies,
        "versions": {
            "slide-env": slide_env.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _PACKAGES},
        },
        "system": f"{sys.platform} {platform.machine()}",
        "hardware": hardware,
    }
    write_atomically(folder / CONFIG, json.dumps(stored, indent=2).encode() + b"\n")


def command(options: Options) -> list[str]:
    words = [word for name, value in options.items() for word in words_of(name, value)]
    return ["slide-puzzle", "train", *words]
