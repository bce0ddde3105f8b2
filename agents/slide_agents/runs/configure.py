"""From all that a user passed to `train` to the config of the run, be it new or resumed."""

import dataclasses
from pathlib import Path
from typing import Any

from slide_agents._utils import hooks
from slide_agents._utils.messages import notice, spell, spell_setting
from slide_agents.agent.spec import AgentSpec
from slide_agents.files import storage
from slide_agents.runs.folder import contents_of
from slide_agents.settings.agent_spec import inheriting
from slide_agents.settings.config import (
    MAY_CHANGE,
    NOT_STORED,
    Options,
    TrainConfig,
    algorithm_of,
    checked,
    overridden,
    recipe_for,
    storable,
)
from slide_agents.settings.config_files import read_config, read_run
from slide_env import Board
from slide_env._utils.checks import refuse
from slide_env.rules import as_shape


def combine(config: Any, options: Options) -> Options:
    """All that the user has set: `options`, on top of those in `config`."""
    given = checked(options)
    if config is None:
        given = {name: value for name, value in given.items() if value is not None}
    else:
        base = read_config(config, given)
        _point_out_held(base, given)
        given = overridden(base, given)
    for name in ("resume", "overwrite"):
        if given.get(name) and given.get("out") is None:
            raise ValueError(f"{spell(name)} needs {spell('out')}, the run's folder")
    return given


def configure(given: Options, folder: Path) -> TrainConfig:
    config = _resumed(given, folder) if given.get("resume") else _new(given)
    _point_out_unused(given, config)
    return config


def _new(given: Options) -> TrainConfig:
    if given.get("from_") is None:
        return TrainConfig(**given)
    weights = storage.locate(given["from_"])
    parent = AgentSpec.stored(storage.read_metadata(weights), weights)
    return TrainConfig(**inheriting(parent, given))


def _resumed(given: Options, folder: Path) -> TrainConfig:
    """The stored settings, with the budget and the machine that `given` asks for."""
    path = folder / storage.CONFIG
    if not path.is_file():
        raise ValueError(f"there is no run to resume in {folder}: it holds no {storage.CONFIG}")
    record, stored = storage.read_config(path), read_run(path, given)
    if not record["settings"]:  # the run was killed before it had worked them out
        return _new(overridden(stored, given))

    for name in set(hooks.HOOKS) - stored.keys():  # the user's own code, which is given again
        if not hooks.is_same(given[name], record["settings"][name]):
            raise _cannot_change(name, record["settings"][name])
        stored[name] = given[name]
    if given.get("image") and stored.get("image") and not Path(stored["image"]).exists():
        stored["image"] = given["image"]  # the picture has moved
    earlier = TrainConfig(**stored)
    for name, value in storable(vars(earlier)).items():
        if value and record["settings"].get(name) is None:  # so the recipe filled it in
            raise ValueError(f"{path} is damaged: it lacks the setting {name}")

    changes = {name: given[name] for name in given if name in (*MAY_CHANGE, *NOT_STORED)}
    for name in given.keys() - changes.keys():  # a script repeats the run's own options
        if not _is_unchanged(name, given[name], earlier, record["options"]):
            raise _cannot_change(name, storable(vars(earlier))[name])
    for budget in ("steps", "minutes"):
        if given.get(budget) and given[budget] < (stored.get(budget) or 0):
            raise refuse(spell(budget), f"at least this run's {stored[budget]:,}", given[budget])
    config = TrainConfig(**overridden(stored, changes))
    if budget_of(config) != budget_of(earlier):
        notice(f"the budget was {budget_of(earlier)}, and is now {budget_of(config)}")
    return config


def budget_of(config: TrainConfig) -> str:
    return f"{config.steps:,} steps" if config.steps else f"{config.minutes:g} minutes"


def _is_unchanged(name: str, value: Any, earlier: TrainConfig, first_given: Options) -> bool:
    own = getattr(earlier, name)
    if name == "goal":
        return Board.goal(as_shape(earlier.size), value) == Board.goal(as_shape(earlier.size), own)
    if name not in storage.INPUTS:
        return bool(getattr(dataclasses.replace(earlier, **{name: value}), name) == own)
    if value is None or own is None:
        return value is own
    # The original may be gone, and a parent may be the very run that this one replaced.
    is_same_name = isinstance(value, str) and value in (first_given.get(name), own)
    if is_same_name and (name == "from_" or not Path(value).expanduser().exists()):
        return True
    return contents_of(name, value, earlier) == contents_of(name, own, earlier)


def _cannot_change(name: str, stored: Any) -> ValueError:
    has = f"no {spell(name)}" if stored is None else spell_setting(name, stored)
    return ValueError(
        f"this run has {has}, and resuming cannot change {spell(name)}. "
        f"Start a new run, with this one as {spell('from_')}"
    )


def _point_out_held(base: Options, options: Options) -> None:
    """An option such as `size` brings another recipe, but not for what the config has set."""
    merged = overridden(base, options)
    before, after = recipe_for(base), recipe_for(merged)
    held = [n for n in merged if n not in options and merged[n] == before[n] != after[n]]
    if held:
        names = ", ".join(map(spell, held))
        notice(f"the config sets {names}, so these do not follow the other options that you gave")


def point_out_changed(config: TrainConfig) -> None:
    """A choice such as `network` brings another recipe, which a comparison must own up to."""
    usual = storable(vars(TrainConfig(size=config.size, algo=config.algo)))
    changed = [
        f"{spell(name)} {_shown(usual[name])} to {_shown(value)}"
        for name, value in storable(vars(config)).items()
        if name not in vars(config)["_given"] and value not in (None, usual[name])
    ]
    if changed and not config.resume:
        notice(f"your options also change this size's usual recipe: {', '.join(changed)}")


def _shown(value: Any) -> str:
    return "off" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _point_out_unused(given: Options, config: TrainConfig) -> None:
    causes = {
        "mask_undo": not config.masks and "masks are off",
        "image_fit": config.image is None and "there is no picture",
        "invalid_penalty": config.masks and "masks rule out invalid moves",
        **algorithm_of(vars(config)).unused,
        "curriculum": config.start_boards is not None and "the run has start boards",
        "curriculum_depth": not config.curriculum and "the curriculum is off",
        "curriculum_threshold": not (config.grow or (config.curriculum and config.curriculum_depth))
        and ("the curriculum has no stages" if config.curriculum else "the curriculum is off"),
        **dict.fromkeys(
            ["restart_share", "easy_share"],
            config.scramble_depth != "uniform"
            and not hooks.is_hook(config.curriculum)
            and "the boards are not uniform",
        ),
    }
    usual = recipe_for(vars(config))  # a printed config repeats these, which deserves no note
    for name, cause in causes.items():
        if cause and given.get(name) and (given[name] is True or given[name] != usual[name]):
            notice(f"{spell(name)} has no effect, because {cause}")
