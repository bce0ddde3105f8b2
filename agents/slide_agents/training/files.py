"""Settings in files: TOML that people write, and the `config.json` that a run does."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from slide_agents import migrations, storage
from slide_agents.hooks import HOOKS, is_hook
from slide_agents.messages import spell, spelling
from slide_agents.training.config import OPTIONS, Options, TrainConfig, checked, settings_of
from slide_agents.training.derive import given_again
from slide_env._utils.checks import refuse
from slide_env._utils.paths import as_path

CONFIG = "config.json"
INPUTS = ("start_boards", "image", "from_")
"""The options that name a file, of which a run keeps a copy."""
_MAX_BYTES = 1 << 20


def as_toml(config: TrainConfig) -> str:
    """TOML has no null, so a setting that is None is a comment."""
    return "".join(_toml_line(name, value) for name, value in settings_of(config).items())


def _toml_line(name: str, value: object) -> str:
    if value is None:
        return f"# {name}: {OPTIONS[name].unset or 'not in use'}\n"
    if isinstance(value, tuple):  # tomli_w would give each number a line
        return f"{name} = {list(value)}\n"
    return tomli_w.dumps({name: value})


def read_options(config: Any, options: Options) -> Options:
    """What `train`'s `config` says. `options` must replace any hook that a run names."""
    if isinstance(config, TrainConfig):
        return config._given
    if not isinstance(config, str | os.PathLike) or config == "":
        raise refuse(spell("config"), "a TrainConfig, a TOML file or a run's config.json", config)
    path = as_path(config)
    if path.is_dir() or path.suffix.lower() == ".json":
        path = path / CONFIG if path.is_dir() else path
        given, settings = read_run(path)
        stored = given_again(settings or given, options, str(path))
        return stored | copies_in(path.parent, stored)
    text = _read(path)
    with storage.errors_naming(path), spelling(as_flags=False):
        if not (table := tomllib.loads(text)):  # as a failed --print-config leaves it
            raise ValueError("it holds no settings")
        # A key may be written as its flag is.
        keys = ["from_" if key == "from" else key.replace("-", "_") for key in table]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"it sets {twice[0]} twice")
        return checked(dict(zip(keys, table.values(), strict=True)))


def read_run(path: Path) -> tuple[Options, Options | None]:
    """What the user gave, and every setting. Only an old run that never started has none."""
    text = _read(path)
    try:
        config = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    version = config.get("format_version") if isinstance(config, dict) else None
    storage.check_format(path, version)
    with storage.errors_naming(path), spelling(as_flags=False):
        given, settings = _checked(config["options"]), config["settings"]
        return given, settings and _checked(migrations.settings(settings, config["format_version"]))


def copies_in(folder: Path, stored: Options) -> Options:
    """The paths of the input files that a run has kept."""
    paths = {name: folder / stored[name] for name in INPUTS if stored.get(name)}
    return {name: str(path) for name, path in paths.items() if path.exists()}


def _checked(stored: Options) -> Options:
    """A stored hook's name is only for the reader, so it may be one that cannot be imported."""
    named = {name: stored[name] for name in HOOKS if is_hook(stored.get(name))}
    rest = checked({name: value for name, value in stored.items() if name not in named})
    return dict.fromkeys(stored) | rest | named


def _read(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    with storage.errors_naming(path):
        if len(data) > _MAX_BYTES:
            raise ValueError("it is over 1 MiB, the limit for a file of settings")
        return data.decode(json.detect_encoding(data))
