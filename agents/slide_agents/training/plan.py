"""From what a user gave to a run's settings and input files. It needs no torch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import slide_env
from slide_agents import inputs, storage
from slide_agents.messages import notice, spell, spell_setting
from slide_agents.spec import AgentSpec
from slide_agents.training import derive, files
from slide_agents.training import folder as run_folder
from slide_agents.training.config import (
    DEFAULTS,
    OPTIONS,
    Options,
    TrainConfig,
    overridden,
    settings_of,
    storable,
)
from slide_agents.training.recipes import recipe_for
from slide_env.env.starts import given_starts
from slide_env.goals import as_goal
from slide_env.rules import Tiles, as_shape


class Budget(NamedTuple):
    amount: float
    unit: str

    @classmethod
    def of(cls, steps: int | None, minutes: float | None) -> "Budget":
        return cls(steps, "steps") if steps else cls(minutes or 0, "minutes")

    def __str__(self) -> str:
        return f"{self.amount:{',' if self.unit == 'steps' else 'g'}} {self.unit}"


@dataclass(frozen=True)
class Plan:
    config: TrainConfig
    spec: AgentSpec
    options: Options
    """What the user gave, for the reader of `config.json`."""
    start_boards: Tiles | None
    parent: Path | None
    """The weights to start from."""
    earlier_budget: Budget | None = None
    """Where resuming has changed it."""

    def kept_in(self, folder: Path) -> "Plan":
        """This plan, on copies in `folder` of its picture and its parent."""
        spec, parent = self.spec, self.parent
        if image := spec.env_kwargs.get("image"):
            spec = spec.with_image(inputs.keep("image", Path(image), folder))
        if parent is not None:
            parent = inputs.keep("from", parent, folder)
        return replace(self, spec=spec, parent=parent)

    def copies(self) -> Options:
        """The stored settings that name an input, once they are `kept_in` the run's folder."""
        names = {"from_": self.parent, "image": self.spec.env_kwargs.get("image")}
        names["start_boards"] = None if self.start_boards is None else run_folder.START_BOARDS
        return {name: Path(path).name for name, path in names.items() if path is not None}

    def begin(self, folder: Path) -> None:
        """Put this run, as far as resuming needs it, in the place of any other."""
        run_folder.clear(folder)
        if self.start_boards is not None:
            path, goal = folder / run_folder.START_BOARDS, self.spec.env_kwargs.get("goal")
            slide_env.write_boards(path, self.start_boards, goal=goal)
        self.write_config(folder)

    def write_config(self, folder: Path, hardware: str | None = None) -> None:
        run_folder.write_config(folder, self.options, self.config, self.copies(), hardware)


def plan_run(given: Options, folder: Path) -> Plan:
    plan = _resumed(given, folder) if given.get("resume") else _new(given)
    config = plan.config
    # A printed config repeats the recipe's values, which is no cause for a note.
    usual = DEFAULTS | recipe_for(vars(config), given)
    idle = dict.fromkeys(["invalid_penalty"] * config.masks, "masks")
    if not config.curriculum:
        idle |= dict.fromkeys(["curriculum_depth", "curriculum_threshold"], "curriculum")
    if config.start_boards is not None:
        idle["restart_share"] = "start_boards"
    elif config.scramble_depth != "uniform" and isinstance(config.curriculum, bool):
        idle["restart_share"] = "scramble_depth"
    for name, value in given.items():
        if isinstance(value, bool) and value is not (used := getattr(config, name)):
            wanted = spell_setting(name, value)
            notice(f"{wanted} is overruled: the run has {spell_setting(name, used)}")
        elif name in idle and value and value != usual[name]:
            cause = spell_setting(idle[name], getattr(config, idle[name]))
            cause = spell("start_boards") if idle[name] == "start_boards" else cause
            notice(f"{spell(name)} has no effect under {cause}")
    return plan


def _new(given: Options) -> Plan:
    chosen, parent = given, None
    if given.get("from_") is not None:
        parent = storage.locate(given["from_"])
        chosen = derive.inheriting(AgentSpec.stored(storage.read_metadata(parent), parent), given)
    return _planned(TrainConfig(**chosen), given, parent)


def _resumed(given: Options, folder: Path) -> Plan:
    run_folder.require_run(folder)
    options, stored = files.read_run(folder / files.CONFIG)
    if stored is None:  # before format 3, a run that was killed at once had no settings yet
        return _new(derive.resuming(options | files.copies_in(folder, options), given) | given)
    stored |= files.copies_in(folder, stored)
    repeated = {name: given[name] for name in files.INPUTS if given.get(name) is not None}
    if "image" in repeated and stored.get("image") and not Path(stored["image"]).exists():
        stored["image"] = repeated["image"]  # an old run kept no copy, and the picture has moved
    others = {name: value for name, value in given.items() if name not in files.INPUTS}
    config = TrainConfig(**(settings := derive.resuming(stored, others)))
    # A setting that is missing or null would come from today's recipe, and not from the run's.
    for name, value in settings_of(config).items():
        if name not in stored or (value and settings.get(name) is None):
            raise ValueError(f"{folder / files.CONFIG} is damaged: it lacks the setting {name}")
    changes = {name: value for name, value in given.items() if OPTIONS[name].scope == "free"}
    parent = None if config.from_ is None else Path(config.from_)
    if parent is not None and parent not in inputs.kept_in(folder):  # an old run kept no copy
        parent = None if (folder / storage.CHECKPOINT).exists() else storage.locate(stored["from_"])
    plan = _planned(config, overridden(options, changes), parent)
    for name, value in repeated.items():
        if not _is_same_input(plan, name, value):
            raise ValueError(
                f"resuming cannot change {spell(name)}: start a new run --from this one"
            )
    earlier = Budget.of(stored["steps"], stored["minutes"])
    if earlier != Budget.of(config.steps, config.minutes):
        plan = replace(plan, earlier_budget=earlier)
    return plan


def _planned(config: TrainConfig, options: Options, parent: Path | None) -> Plan:
    boards, options = None, storable(options)
    if config.start_boards is not None:
        boards = _read_boards(config, config.start_boards)
        options["start_boards"] = run_folder.START_BOARDS
    return Plan(config, AgentSpec.of(config), options, boards, parent)


def _read_boards(config: TrainConfig, boards: object) -> Tiles:
    """Start boards in any form, as `(N, rows, cols)`."""
    shape = as_shape(config.size)
    return given_starts(as_goal(config.goal, shape), boards).pool.reshape(-1, *shape)


def _is_same_input(plan: Plan, name: str, value: str) -> bool:
    """Whether an input that is given again is the run's own, by its name or its contents."""
    if name == "start_boards":
        known = plan.start_boards
        return known is not None and np.array_equal(_read_boards(plan.config, value), known)
    if (own := getattr(plan.config, name)) is None:
        return False
    if name == "from_":
        # The parent may be gone, or be the very run that this one has replaced.
        if value in (plan.options.get(name), own):
            return True
        return inputs.copy_name("from", storage.locate(value)) == Path(own).name
    if not (path := Path(value).expanduser()).exists():
        return plan.options.get(name) in (value, str(path.absolute()))
    return inputs.copy_name(name, path) == inputs.copy_name(name, Path(own))
