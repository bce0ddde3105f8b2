"""A run's folder: claiming it, and its `config.json`. It needs no torch."""

import contextlib
import itertools
import json
import platform
import shlex
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

import slide_env
from slide_agents import storage
from slide_agents.training.settings import Settings
from slide_env.rules import Tiles

CONFIG, CSV, CURVE, START_BOARDS = "config.json", "progress.csv", "curve.png", "start_boards.txt"
EVENTS = "events.out.tfevents.slide"
_LOCK = ".lock"
_FILES = (
    *(storage.WEIGHTS, storage.MODEL_ZIP, storage.CHECKPOINT),
    *(CSV, EVENTS, CURVE, START_BOARDS, CONFIG),
)
_BEFORE_FORMAT_2 = {"fold": False, "barrier_coef": 0.0}
_PACKAGES = ("torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba")


@contextlib.contextmanager
def claimed(out: str | None, resume: bool, overwrite: bool) -> Iterator[Path]:
    """The run's folder, held against other trainers. The lock ends with the process."""
    if out is None:
        folder = _new_numbered(Path("runs"))
    else:
        folder = Path(out).expanduser()
        if resume and not (folder / CONFIG).is_file():
            raise ValueError(f"there is no run to resume in {folder}: it holds no {CONFIG}")
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"out must be a folder, and {folder} is a file")
    is_ours = out is None or not folder.exists()
    lock = FileLock(folder / _LOCK)
    with storage.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(Timeout):
            lock.acquire(blocking=False)
    if not lock.is_locked:
        raise ValueError(f"another trainer is at work in {folder}")
    try:
        if not (resume or overwrite) and (held := run_files(folder)):
            raise ValueError(
                f"{folder} already holds a run ({held[-1]}): add --resume to go on with it, "
                "or --overwrite to replace it"
            )
        for name in _FILES:
            for scratch in folder.glob(f".{name}.*.part"):
                scratch.unlink()
        yield folder
    finally:
        lock.release()
        if is_ours and all(path.name == _LOCK for path in folder.iterdir()):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()


def _new_numbered(parent: Path) -> Path:
    taken = [int(path.name) for path in parent.glob("*") if path.name.isdecimal()]
    for number in itertools.count(max(taken, default=0) + 1):
        folder = parent / f"{number:03}"
        with storage.writing(parent):
            parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


def run_files(folder: Path) -> list[str]:
    return [name for name in _FILES if (folder / name).exists()]


def begin(folder: Path, options: Settings, starts: Tiles | None) -> None:
    """Put a new run, as far as resuming needs it, in the place of any old one."""
    clear(folder)
    if starts is not None:
        slide_env.write_boards(folder / START_BOARDS, starts)
    write_config(folder, options, None, None)


def clear(folder: Path) -> None:
    """Remove the run's own files, and leave whatever else the user keeps there."""
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)


def write_config(
    folder: Path, options: Settings, settings: Settings | None, hardware: str | None
) -> None:
    """`options` are what the user gave. `settings` are all of them, once the device is known."""
    config = {
        "format_version": storage.FORMAT_VERSION,
        "command": _command(options),
        "options": options,
        "settings": settings,
        "versions": {
            "slide-env": slide_env.__version__,
            "python": platform.python_version(),
            **{name: metadata.version(name) for name in _PACKAGES},
        },
        "system": f"{sys.platform} {platform.machine()}",
        "hardware": hardware,
    }
    storage.replace_file(folder / CONFIG, json.dumps(config, indent=2).encode() + b"\n")


def read_config(folder: Path) -> tuple[Settings, Settings | None]:
    """The stored `options` and `settings`."""
    path = folder / CONFIG
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    storage.check_format(path, config.get("format_version") if isinstance(config, dict) else None)
    with storage.blaming(path):
        options, settings = dict(config["options"]), config["settings"]
        if settings and config["format_version"] == 1:
            settings = _BEFORE_FORMAT_2 | settings
        return options, settings and dict(settings)


def _command(options: Settings) -> str:
    words = ["slide-puzzle", "train"]
    for name, value in options.items():
        option = name.strip("_").replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            glue = "-" if name == "scramble_depth" else "x"
            text = glue.join(map(str, value)) if isinstance(value, list) else str(value)
            words += [f"--{option}", text]
    return shlex.join(words)
