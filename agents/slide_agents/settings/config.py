"""`TrainConfig`: the options that the user gave, completed by the recipe."""

import difflib
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, fields
from itertools import takewhile
from typing import Any, Self, TypeAlias

import gymnasium

from slide_agents._utils.hooks import HOOKS, is_hook, name_of
from slide_agents._utils.messages import spell, spell_setting
from slide_agents._utils.option_types import choice, kind_of
from slide_agents.networks.options import LAYERS, NetworkOptions
from slide_agents.networks.traits import traits_of
from slide_agents.settings import ppo, vi
from slide_agents.settings.algorithm import Algorithm, Requirements
from slide_agents.settings.options import (
    CurriculumOptions,
    EnvOptions,
    LearningOptions,
    MachineOptions,
    RunOptions,
    TestingOptions,
)
from slide_env._utils.checks import refuse
from slide_env._utils.files import is_kept
from slide_env.env.config import UnknownArgumentError
from slide_env.goals import as_goal, sized_goal
from slide_env.rules import as_shape

Options: TypeAlias = dict[str, Any]

ALGORITHMS = (ppo.PPO, vi.VI, vi.LOCAL_VI)


@dataclass(frozen=True, kw_only=True)
class _RemembersWhatWasGiven:
    """Keeps the user's own options apart from those that the recipe filled in."""

    _given: InitVar[Any] = None

    def __new__(cls, *unused: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_given"] = checked(_replaced(options) if "_given" in options else options)
        return self


def _replaced(arguments: Options) -> Options:
    """The user's options after `dataclasses.replace`, which passes every field, changed or not.

    A change may equal the old value, so only its place tells it apart: `replace` adds the old
    fields after the changes, and the first of them is `_given`.
    """
    changes = dict(takewhile(lambda argument: argument[0] != "_given", arguments.items()))
    kept = {name: value for name, value in arguments["_given"].items() if name not in changes}
    return overridden(kept, checked(changes))


@dataclass(frozen=True, kw_only=True)
class TrainConfig(
    RunOptions,
    MachineOptions,
    EnvOptions,
    TestingOptions,
    CurriculumOptions,
    NetworkOptions,
    LearningOptions,
    ppo.PPOOptions,
    vi.VIOptions,
    _RemembersWhatWasGiven,
):
    """Every setting of a training run.

    Whatever you leave out follows the recipe for the size, algorithm, network, observation and
    reward. So `TrainConfig(size=4)` is the whole 4x4 recipe, and so is
    `dataclasses.replace(TrainConfig(), size=4)`. The defaults shown are those of PPO on 3x3.
    A setting that does not apply to the run, such as one of another algorithm, is None.
    """

    def __post_init__(self, _given: Any) -> None:
        vars(self).update(_resolved(vars(self)["_given"]))


GROUPS = TrainConfig.__bases__[:-1]
DEFAULTS: Options = {f.name: getattr(TrainConfig, f.name) for g in GROUPS for f in fields(g)}
KINDS = {field.name: kind_of(field.type) for field in fields(TrainConfig)}
KINDS["algo"] = choice(*dict.fromkeys(each.algo for each in ALGORITHMS))
MAY_CHANGE = ("steps", "minutes", "device", "threads", "compile")
"""The settings that resuming can change."""
NOT_STORED = ("out", "resume", "overwrite", "quiet")
SPGYM: Options = gymnasium.spec("SlidePuzzle-SPGym-v0").kwargs | dict.fromkeys(
    ["masks", "curriculum"], False
)

_USUAL = ("standard", "manhattan", True)
# Only one option of each pair may be set. A network or curriculum counts only if it is the user's.
_EXCLUSIVE = [
    ("steps", "minutes"),
    ("resume", "overwrite"),
    ("mirror", "fold"),
    *[
        ("start_boards", other)
        for other in ("scramble_depth", "exact_depth", "curriculum", "sizes", "grow")
    ],
    *[("network", other) for other in LAYERS],
    *[("curriculum", other) for other in ("curriculum_depth", "curriculum_threshold", "grow")],
]


def checked(options: Mapping[str, Any]) -> Options:
    """The options in plain form. None means "left out", unless it is the option's default."""
    given = {}
    for name, value in options.items():
        if name not in KINDS:
            close = difflib.get_close_matches(name, KINDS, 1)
            hint = f"did you mean {close[0]!r}?" if close else "see slide-puzzle train --help"
            raise UnknownArgumentError(f"train has no option {name!r}: {hint}")
        if value is not None:
            given[name] = KINDS[name].check(spell(name), value)
        elif DEFAULTS[name] is None:
            given[name] = None
    for pair in _EXCLUSIVE:
        if _in_use(given).issuperset(pair):
            one, other = (f"your own {spell(n)}" if n in HOOKS else spell(n) for n in pair)
            raise ValueError(f"give {one} or {other}, not both")
    return given


def overridden(base: Options, options: Options) -> Options:
    """`options` on top of `base`, less what they rule out: `minutes` removes `steps`."""
    is_drawn = is_kept(options.get("image", base.get("image")))
    if is_drawn and options.get("pool_seed") not in (None, base.get("pool_seed") or 0):
        cause = "the earlier run has kept only its own pool"
        raise ValueError(f"another {spell('pool_seed')} needs {spell('image')} again: {cause}")
    dropped = _ruled_out_by(options) & _in_use(base)
    if options.keys() & {"size", "reward", "curriculum", "scramble_depth"} and base.get("sizes"):
        # The mix that a recipe chose follows these options, as it would in a new run.
        usual = recipe_for(_with_implied(base) | {"sizes": None})["sizes"]
        dropped |= {"sizes"} if base["sizes"] == usual else set()
    return {name: value for name, value in base.items() if name not in dropped} | options


def storable(options: Options) -> Options:
    """The options as a run stores them, with the user's own code as its name."""
    names = [name for name in DEFAULTS if name in options and name not in NOT_STORED]
    return {n: name_of(options[n]) if callable(options[n]) else options[n] for n in names}


def algorithm_of(settings: Options) -> Algorithm:
    return _algorithms_for(settings)[-1]


def options_of_others(algo: str) -> dict[str, str]:
    """Each option of another algorithm, and that algorithm's name."""
    others = [each for each in ALGORITHMS if each.algo != algo]
    return {field.name: each.algo for each in others for field in fields(each.options)}


def recipe_for(given: Options) -> Options:
    """The value that each option has when the user leaves it out."""
    task = SPGYM if given.get("recipe") == "spgym" else {}
    settings = DEFAULTS | task | _with_implied(given)
    rows, cols = shape = as_shape(settings["size"])
    by_cells = algorithm_of(settings).recipes(settings)
    recipe = DEFAULTS | task | {"curriculum_depth": rows * cols * (rows + cols)}
    recipe |= by_cells[min(cells for cells in by_cells if cells >= rows * cols)]

    ends_on_uniform = settings["scramble_depth"] == "uniform" and settings["start_boards"] is None
    if not (ends_on_uniform and settings["curriculum"] is True):
        recipe |= {"restart_share": 0.0, "easy_share": 0.0}  # both are for uniform boards
    if settings["max_distance"]:
        recipe["easy_share"] = 0.0
    goal = as_goal(settings["goal"], shape)
    has_mirror = goal.standard.mirror or settings["observation"] == "view"
    folds = settings["observation"] != "pixels" and traits_of(settings["network"]).folds
    if not (has_mirror and folds):
        recipe["fold"] = False
    recipe["compile"] = not is_hook(settings["network"])  # `.item()` or `x[mask]` would fail
    if is_hook(settings["curriculum"]):
        recipe["scramble_depth"] = 1
    if settings["reward"] == "sparse":
        # Moves cost nothing, so only a discount makes a short solution worth more.
        recipe |= {"gamma": 1 - 0.3 / (rows * cols), "reward_scale": 3.0}
    if "ent_coef" in given:
        # Each bonus is tuned to do the whole job, and both together stop all learning.
        recipe["barrier_coef"] = 0.0
    if settings["from_"] is not None:
        recipe["learning_rate"] /= 10
        recipe["muon_rate"] /= 10
    return recipe


def wants_gpu(config: TrainConfig) -> bool:
    """A recipe says that it is tuned for the CPU by setting `threads`, or `device="cpu"`."""
    if config.device != "auto":
        return config.device != "cpu"
    recipe = recipe_for(vars(config))
    is_short = config.steps <= 3_000_000 if config.steps else (config.minutes or 0) <= 0.5
    return not (is_short or recipe["threads"] or recipe["device"] == "cpu")


def _algorithms_for(settings: Options) -> list[Algorithm]:
    """The general algorithm, then any that takes its place for this network."""
    fitting = (settings["algo"], None), (settings["algo"], settings.get("network"))
    return [each for each in ALGORITHMS if (each.algo, each.network) in fitting]


def _with_implied(given: Options) -> Options:
    """`given`, with the size, network and observation that choose the recipe."""
    if "size" not in given:
        sizes = given.get("sizes")
        given = given | {"size": sizes[0] if sizes else sized_goal(given.get("goal")).shape}
    if "network" not in given and _suits_the_view(given):
        given = given | {"network": "view"}
    implied = {"network": "local"} if given.get("sizes") else {}
    if traits_of(given.get("network")).reads == "view":
        implied["observation"] = "view"
    return implied | given


def _suits_the_view(given: Options) -> bool:
    """PPO takes it for a mix of sizes, and for the boards on which it was measured to win."""
    settings, shape = DEFAULTS | given, as_shape(given["size"])
    if settings["algo"] != "ppo" or "observation" in given:
        return given.get("observation") == "view"
    is_usual = (settings["recipe"], settings["reward"], settings["masks"]) == _USUAL
    has_corner = as_goal(settings["goal"], shape).standard.is_default
    return bool(settings["sizes"]) or (is_usual and has_corner and shape[0] * shape[1] > 16)


def _resolved(given: Options) -> Options:
    given = _with_implied(given)
    algo: str = given.get("algo") or DEFAULTS["algo"]
    _refuse_what_does_not_apply(algo, given)

    settings = recipe_for(given) | given
    settings.update(dict.fromkeys(options_of_others(algo)))
    for name in _ruled_out_by(given) - set(HOOKS):
        settings[name] = False if isinstance(DEFAULTS[name], bool) else None
    settings["mask_undo"] &= settings["masks"]
    if settings["start_boards"] is not None:
        settings["curriculum"] = False

    rollout = settings["n_envs"] * settings["n_steps"]
    if "batch_size" not in given:
        settings["batch_size"] = min(settings["batch_size"], rollout)
    for name in ("n_envs", "batch_size"):
        if settings[name] < (count := len(settings["sizes"] or ())):
            raise refuse(spell(name), f"at least {count}, one for each size", settings[name])
    if not 2 <= settings["batch_size"] <= rollout:
        allowed = f"from 2 to {spell('n_envs')} * {spell('n_steps')}, which is {rollout:,}"
        raise refuse(spell("batch_size"), allowed, settings["batch_size"])
    return settings


def _refuse_what_does_not_apply(algo: str, given: Options) -> None:
    tables: dict[str, Requirements] = {}
    for each in _algorithms_for(given | {"algo": algo}):
        chosen_by = ("network", each.network) if each.network else ("algo", algo)
        tables[spell_setting(*chosen_by)] = dict(each.requires)
    for name, owner in options_of_others(algo).items():
        tables[spell_setting("algo", algo)][name] = (), f"it belongs to another algorithm, {owner}"
    if given.get("sizes") and not traits_of(given["network"]).fits_any_size:
        tables[spell("sizes")] = {"network": ((), "it fits one size")}
    if given.get("max_distance"):
        tables[spell("max_distance")] = {"easy_share": ((0,), "those starts have any distance")}
    if given.get("observation") != "view":
        seen = spell_setting("observation", given.get("observation", "tiles"))
        tables[seen] = {"grow": ((False,), "only the view has one form for every size")}
    if given.get("observation") == "pixels":
        tables[seen]["sizes"] = (), "each size cuts a picture in its own way"
    for subject, table in tables.items():
        for name, (allowed, reason) in table.items():
            if given.get(name) not in (None, *allowed):
                setting = spell_setting(name, storable(given)[name])
                raise ValueError(f"{setting} does not apply to {subject}: {reason}")


def _in_use(options: Options) -> set[str]:
    return {
        name
        for name, value in options.items()
        if (is_hook(value) if name in HOOKS else value is not None and value is not False)
    }


def _ruled_out_by(options: Options) -> set[str]:
    in_use = _in_use(options)
    return {b for pair in _EXCLUSIVE for a, b in (pair, pair[::-1]) if a in in_use}
