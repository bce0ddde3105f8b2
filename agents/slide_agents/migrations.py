"""All that data from earlier releases needs. The rest of the package knows only today's format.

Format 2 added `fold` and `barrier_coef`.
Format 3 added `algo`, `recipe`, `network` and the user's own code.
Format 4 added `goal`, `restart_share` and value iteration.
Format 5 added `sizes`, pools of pictures, the tests during training, and the log in the checkpoint.
Format 6 added the view and its stages, `max_distance`, tests' conditions and the seeds' request.

The package imports this module, so it loads torch and our other modules only when they are needed.
"""

import contextlib
import csv
import functools
import io
import json
import pkgutil
import shutil
import sys
from pathlib import Path
from types import ModuleType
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
    from slide_agents.evaluation.boards import BoardSet

    own = {name: kept[name] for name in ("source", "env", "beam_width", "samples")}
    return kept | {"conditions": {"boards": BoardSet.stored(kept).label} | own}


def test_conditions(run: Any) -> _Json:
    """Format 5 did not store them, and by default it tested a run on its `start_boards`."""
    from slide_agents import spec, storage
    from slide_agents.training.greedy_test import greedy_test

    path = storage.locate(run.folder)
    stored = spec.AgentSpec.stored(storage.read_metadata(path), path)
    boards = run.file_of("test_boards") or run.file_of("start_boards")
    return vars(greedy_test(stored, boards, run.file_of("test_image"))[1])


def spec(stored: _Json) -> _Json:
    """The fields of an `AgentSpec`. A `model.zip` holds them with no version."""
    added = {"fold": False, "network": _network(stored["env_kwargs"])}
    return added | {"algo": "ppo", "temperature": None, "sizes": None} | stored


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
        own = json.loads((folder / "config.json").read_bytes())["settings"]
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


def _network(env: _Json) -> str:
    return "cnn" if env.get("observation") == "pixels" else "mlp"


# Pickles, and `model.zip`, name classes by their module.
_MOVED = {
    "blueprint.Blueprint": "spec:AgentSpec",
    "config.spec.AgentSpec": "spec:AgentSpec",
    "config.train_config.TrainConfig": "training.config:TrainConfig",
    "actor_critic.ActorCritic": "networks.actor_critic:ActorCritic",
    "networks._residual.Block": "networks.residual:Block",
    "networks._table.Table": "networks.table:Table",
    "greedy.Attempts": "search.greedy:Attempts",
    "hooks.UserCode": "_utils.hooks:UserCode",
    "network.Block": "networks.residual:Block",
    "network.PixelNetwork": "networks.cnn:Network",
    "network.TileNetwork": "networks.mlp:Network",
    "tensor_rules.TensorRules": "envs.torch_rules:TorchRules",
    "vec_env.SlideVecEnv": "envs.sb3:SlideVecEnv",
    "vec_env.make_vec_env": "envs.sb3:make_vec_env",
}


def register() -> None:
    """Make the modules that have moved importable under their old names."""
    for old in ("config", *(name.rpartition(".")[0] for name in _MOVED)):
        module = sys.modules[f"slide_agents.{old}"] = ModuleType(f"slide_agents.{old}")
        vars(module)["__getattr__"] = functools.partial(find, module.__name__)


def find(module: str, name: str) -> Any:
    """A module's `__getattr__`, for the names that it once had."""
    old = f"{module.removeprefix('slide_agents.')}.{name}"
    if old == "policy.Answers":
        return _old_extractor()
    if old == "networks.cnn._rename_old_keys":
        return rename_old_weights
    if old not in _MOVED:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"slide_agents.{_MOVED[old]}")


def rename_old_weights(module: Any, weights: dict[str, Any], prefix: str, *unused: Any) -> None:
    """A hook for `load_state_dict`. Formats 1 and 2 store the CNN's encoder as `eyes`."""
    for key in [key for key in weights if key.startswith(f"{prefix}eyes.")]:
        weights[key.replace(f"{prefix}eyes.", f"{prefix}encoder.", 1)] = weights.pop(key)


def ppo_settings(folder: Path | None) -> dict[str, Any]:
    """Before format 3, only a run's folder held them. Without it, the shipped 3x3's stand in."""
    from slide_agents import storage

    usual = storage.read_metadata(storage.SHIPPED_FOLDER / "3x3" / storage.WEIGHTS)["spec"]["ppo"]
    own = {}
    with contextlib.suppress(OSError, ValueError):
        own = storage.read_settings(folder) if folder else {}
    return {name: own.get(name, usual[name]) for name in usual}


def restore_agent(agent: Any, state: dict[str, Any]) -> None:
    """Up to format 4, a pickled `Agent` held live objects. Before 3, its model held the network."""
    from slide_agents.networks.actor_critic import ActorCritic

    model: Any = state.get("model", state.get("_model"))
    old = state.get("_actor_critic") or model.policy.features_extractor
    # The spec is upgraded in place, since it holds its pictures and their files may be gone.
    old_spec = state.get("_blueprint") or state["_spec"]
    vars(old_spec).update(spec(vars(old_spec)))
    vars(old_spec).setdefault("ppo", ppo_settings(None))
    actor_critic = ActorCritic(old_spec, old.factory).with_weights(old.network.state_dict())
    steps = state["_trained_steps"] if model is None else model.num_timesteps
    device = next(old.parameters()).device
    type(agent).__init__(agent, actor_critic.to(device), steps, state.get("_source"))
    if state.get("_model") is not None:  # it has its optimizer's state, and the user's settings
        agent.model = model


@functools.cache
def _old_extractor() -> type:
    from slide_agents.policy import ActorCriticExtractor

    class Answers(ActorCriticExtractor):
        __module__, __qualname__ = "slide_agents.policy", "Answers"
        has_view = False  # format 4 added it

        def __setstate__(self, state: dict[str, Any]) -> None:
            super().__setstate__(state)  # type: ignore[no-untyped-call]
            if "spec" in state:
                return
            old: Any = self.network  # before format 3, it did the folding
            self.factory, self.value_scale, self.fold = None, 1.0, getattr(old, "fold", False)
            self.sees_pixels = "eyes" in old._modules
            if self.sees_pixels:
                old.encoder = old._modules.pop("eyes")
            for name in () if self.sees_pixels else ("mirror_cells", "mirror_names"):
                self.register_buffer(name, getattr(old, name), persistent=False)

    return Answers
