"""Settings in files: the TOML that people write, and the `config.json` that a run writes."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from slide_agents._utils import hooks
from slide_agents._utils.messages import spell, spelling
from slide_agents.files import storage
from slide_agents.settings.config import Options, TrainConfig, checked, storable
from slide_env._utils.checks import refuse
from slide_env._utils.files import as_path

_MAX_BYTES = 1 << 20


def as_toml(config: TrainConfig) -> str:
    lines = []
    for name, value in storable(vars(config)).items():
        if value is None:  # TOML has no null
            lines.append(f"# {name} is not set\n")
        elif isinstance(value, tuple):  # tomli_w would give each number a line
            lines.append(f"{name} = {json.dumps(value)}\n")
        else:
            lines.append(tomli_w.dumps({name: value}))
    return "".join(lines)


def read_config(config: Any, given: Options) -> Options:
    """The options in `train`'s `config`. `given` must replace any code that a run names."""
    if isinstance(config, TrainConfig):
        return dict(vars(config)["_given"])
    if not isinstance(config, str | os.PathLike) or config == "":
        raise refuse(spell("config"), "a TrainConfig, a TOML file or a run's config.json", config)
    path = as_path(config)
    if path.is_dir() or path.suffix.lower() == ".json":
        return read_run(path / storage.CONFIG if path.is_dir() else path, given)

    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    with storage.errors_naming(path), spelling(as_flags=False):
        if len(data) > _MAX_BYTES:
            raise ValueError("it is over 1 MiB, the limit for a file of settings")
        table = tomllib.loads(data.decode(json.detect_encoding(data)))
        if not table:  # as a failed --print-config leaves it
            raise ValueError("it holds no settings")
        # A key may be written as its flag is.
        keys = ["from_" if key == "from" else key.replace("-", "_") for key in table]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"it sets {twice[0]} twice")
        return checked(dict(zip(keys, table.values(), strict=True)))


def read_run(path: Path, given: Options) -> Options:
    """The settings in a run's `config.json`. Its input files are the copies beside it."""
    stored = storage.read_config(path)
    settings = hooks.left_to_give(stored["settings"] or stored["options"], given, "this run")
    with storage.errors_naming(path), spelling(as_flags=False):
        for name in storage.INPUTS:
            if settings.get(name) and (path.parent / settings[name]).exists():
                settings[name] = str(path.parent / settings[name])
        return checked(settings)
