"""All that data from earlier releases needs. The rest of the package knows only today's format.

Format 2 added `fold` and `barrier_coef`.
Format 3 added `algo`, `recipe`, `network` and the user's own code.
Format 4 added `goal`, `restart_share` and value iteration.
Format 5 added the tests during training, and keeps the log's rows in the checkpoint.
"""

import contextlib
import csv
import io
import shutil
from pathlib import Path
from typing import Any

FORMAT_VERSION = 5
REPLACED = ".replaced"
"""In formats 3 and 4, it holds a run whose replacement was killed before its first checkpoint."""

_Json = dict[str, Any]
# Each new setting gets the value that does what older runs did, which may not be its default.
_ADDED_SETTINGS: dict[int, _Json] = {
    2: {"fold": False, "barrier_coef": 0.0},
    3: {"algo": "ppo", "recipe": "standard"},
    4: {"goal": "blank-last", "restart_share": 0.0, "td_lambda": None, "temperature": None},
    5: {"test_boards": None, "test_image": None},
}


def config(record: _Json) -> _Json:
    """A run's `config.json`. A run of format 1 or 2 that was killed at once has no settings."""
    options, settings, version = record["options"], record["settings"], record["format_version"]
    for later in range(version + 1, FORMAT_VERSION + 1):
        settings = settings and _ADDED_SETTINGS[later] | settings
    if settings and version < 3:
        settings |= {"network": _network(settings), "device": settings.get("device") or "auto"}
    return record | {"options": options, "settings": settings}


def spec(stored: _Json) -> _Json:
    """The fields of an `AgentSpec`. A `model.zip` holds them with no version."""
    added = {"fold": False, "network": _network(stored["env_kwargs"])}
    return added | {"algo": "ppo", "temperature": None} | stored


def metadata(stored: _Json, version: int) -> _Json:
    """What stands beside the tensors of an agent or a checkpoint."""
    if version < 3:
        old, stored = stored, {"spec": stored["blueprint"], "steps": stored["steps"]}
        if "clock" in old:
            trainer = {"updates": old["updates"], "curriculum": old["stage"], "world": old["team"]}
            stored |= {"seconds": old["clock"][0], "trainer": trainer}
    if version < 5 and "trainer" in stored:
        for biased in ("solve_rate", "mean_length"):
            stored["trainer"]["curriculum"].pop(biased, None)
    return stored | {"spec": spec(stored["spec"])}


def log_rows(checkpoint: _Json, folder: Path) -> list[_Json]:
    """The log up to a checkpoint. Before format 5, only the CSV files held it."""
    if "rows" in checkpoint:
        return list(checkpoint["rows"])
    rows, column = {}, "time/total_timesteps"
    for path in filter(Path.is_file, [folder / "progress.csv", folder / "progress.unsaved.csv"]):
        shutil.copy(path, path.with_suffix(".old.csv"))  # in case some rows cannot be read
        with contextlib.suppress(csv.Error):
            for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig", "replace"))):
                is_whole = None not in row and None not in row.values()
                if is_whole and row.get(column, "").isdecimal():
                    rows[int(row[column])] = row | {column: int(row[column])}
    return [rows[steps] for steps in sorted(rows) if steps <= checkpoint["steps"]]


def folder_to_open(folder: Path) -> Path:
    return folder / REPLACED if any((folder / REPLACED).glob("*.safetensors")) else folder


def run_of(weights: Path) -> Path:
    """The folder that holds the pictures of these weights."""
    return weights.parent.parent if weights.parent.name == REPLACED else weights.parent


def upgrade_folder(folder: Path) -> None:
    """Put a run's files where this version expects them, before it trains there."""
    if (folder / REPLACED).is_dir():
        for name in ("checkpoint.safetensors", "events.out.tfevents.*slide"):
            for unfinished in folder.glob(name):
                unfinished.unlink()
        shutil.copytree(folder / REPLACED, folder, dirs_exist_ok=True)
        shutil.rmtree((folder / REPLACED).rename(folder / f"{REPLACED}.part"))
    if (events := folder / "events.out.tfevents.slide").exists():
        events.rename(folder / "events.out.tfevents.0.slide")  # TensorBoard must read it first


def _network(env: _Json) -> str:
    return "cnn" if env.get("observation") == "pixels" else "mlp"
