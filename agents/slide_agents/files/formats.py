"""The files of earlier releases, as today's data. The rest of the package knows only today's.

Format 2 added `fold` and `barrier_coef`.
Format 3 added `algo`, `recipe`, `network` and the user's own code.
Format 4 added `goal`, `restart_share` and value iteration.
Format 5 added `sizes`, pools of pictures, the tests during training, and the log in the checkpoint.
Format 6 added the view and its stages, `max_distance`, tests' conditions and the seeds' request.
"""

import contextlib
import csv
import io
import json
import shutil
from pathlib import Path
from typing import Any

FORMAT_VERSION = 6
REPLACED = ".replaced"
"""In formats 3 and 4, it holds a run whose replacement was killed before its first checkpoint."""

_Json = dict[str, Any]
# Each new setting gets the value that does what older runs did, which may not be its default.
_ADDED_SETTINGS: dict[int, _Json] = {
    2: {"fold": False, "barrier_coef": 0.0},
    3: {"algo": "ppo", "recipe": "standard"},
    4: {"goal": "blank-last", "restart_share": 0.0, "td_lambda": None, "temperature": None},
    5: {"test_boards": None, "test_image": None, "sizes": None}
    | {"image_fit": None, "pool_size": None, "pool_seed": None},
    6: {"grow": False, "easy_share": 0.0, "patience": None, "max_distance": None},
}
# Before format 3, only a run's folder held these. Where it is gone, the 3x3 agent's stand in.
_PPO: _Json = {"learning_rate": 0.005, "n_steps": 12, "batch_size": 4096, "n_epochs": 1}
_PPO |= {"gae_lambda": 0.85, "clip_range": 0.2, "clip_range_vf": None, "target_kl": None}
_PPO |= {"ent_coef": 0.0, "ent_decay": 0.15, "vf_coef": 3.0, "max_grad_norm": 0.5}
_PPO |= {"normalize_advantage": True}


def config(record: _Json) -> _Json:
    """A run's `config.json`. A run of format 1 or 2 that was killed at once has no settings."""
    options, settings, version = record["options"], record["settings"], record["format_version"]
    for later in range(version + 1, FORMAT_VERSION + 1) if "rows" not in record else ():
        settings = settings and _ADDED_SETTINGS[later] | settings
    if settings and version < 3:
        settings |= {"network": _network(settings), "device": settings.get("device") or "auto"}
    if settings and version == 5 and "rows" not in record and settings["algo"] == "vi":
        is_local, is_mix = settings["network"] == "local", settings.get("sizes")
        if is_local or is_mix:  # these always played in this way
            settings |= {"easy_share": 0.75 * settings["curriculum"], "patience": 64}
        if is_mix and not is_local:
            settings["curriculum_threshold"] = 0.8
    if "rows" in record and "budget" not in record:
        settings = {"max_distance": None} | settings
        record = record | {"budget": None, "report": record["report"] and _report(record["report"])}
    return record | {"options": options, "settings": settings}


def _report(kept: _Json) -> _Json:
    """The last test of a `RunLog` of format 5."""
    from slide_agents.protocol.boards import BoardSet

    own = {name: kept[name] for name in ("source", "env", "beam_width", "samples")}
    return kept | {"conditions": {"boards": BoardSet.stored(kept).label} | own}


def spec(stored: _Json) -> _Json:
    """The fields of an `AgentSpec`. A `model.zip` holds them with no version."""
    added = {"fold": False, "ppo": dict(_PPO), "network": _network(stored["env_kwargs"])}
    return added | {"algo": "ppo", "temperature": None, "sizes": None} | stored


def metadata(stored: _Json, version: int, folder: Path) -> _Json:
    """What stands beside the tensors of an agent or a checkpoint."""
    if version < 3:
        old, stored = stored, {"spec": stored["blueprint"], "steps": stored["steps"]}
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            own = _settings_in(folder)
            stored["spec"]["ppo"] = {name: own.get(name, _PPO[name]) for name in _PPO}
        if "clock" in old:
            trainer = {"updates": old["updates"], "curriculum": old["stage"], "world": old["team"]}
            stored |= {"seconds": old["clock"][0], "trainer": trainer}
    if version < 5 and "trainer" in stored:
        for biased in ("solve_rate", "mean_length"):
            stored["trainer"]["curriculum"].pop(biased, None)
    return stored | {"spec": spec(stored["spec"])}


def tensors(stored: _Json, version: int) -> _Json:
    """Since format 6, a checkpoint holds one size's boards as a mix of one."""
    boards = "members.boards."
    if version < 6 and f"{boards}state" in stored:
        return {name.replace(boards, f"{boards}0."): tensor for name, tensor in stored.items()}
    if version < 6 and f"{boards}records" in stored:
        for part, records in enumerate(stored.pop(f"{boards}records").unbind(1)):
            stored[f"{boards}{part}.records"] = records
    return stored


def log_rows(checkpoint: _Json, folder: Path) -> list[_Json]:
    """The log up to a checkpoint. Before format 5, only the CSV files held it."""
    if "rows" in checkpoint:
        # Format 5 tested on the start boards. Those scores must not join the curve of later tests.
        own = _settings_in(folder)
        on_starts = own["start_boards"] and not own["test_boards"]
        is_old = not (folder / "test-conditions.json").exists()
        name = "start_boards/" if on_starts and is_old else "test/"
        return [{k.replace("test/", name): v for k, v in r.items()} for r in checkpoint["rows"]]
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


def _settings_in(folder: Path) -> _Json:
    return dict(json.loads((folder / "config.json").read_bytes())["settings"])


def _network(env: _Json) -> str:
    return "cnn" if env.get("observation") == "pixels" else "mlp"
