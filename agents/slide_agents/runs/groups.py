"""Folders of runs, and which runs are seeds of one experiment."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from slide_agents._utils.messages import notice
from slide_agents.files import formats, storage
from slide_agents.protocol.conditions import Conditions, Facts, differences
from slide_agents.runs.record import Run, is_stored
from slide_env._utils.checks import is_many, refuse
from slide_env._utils.escaping import for_terminal

SEED_FOLDER = re.compile(r"seed-[0-9]+")
Group = tuple[str, list[Any]]  # the name that the user gave it or "", and its members


def runs_in(name: Any, tell: bool = False, depth: int = 2) -> list[Any]:
    """The runs that a folder of runs stands for. Anything else stands for itself.

    `tell` gives a note for each seed that is left out.
    """
    if not is_stored(name) or name in ("", *storage.SHIPPED):
        return [name]
    folder = Path(name).expanduser()
    if _holds_a_run(folder) or not folder.is_dir():
        return [name]
    found = []
    for child in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        path = os.path.join(name, child.name)  # noqa: PTH118 (a Path would drop the ./ of ./3x3)
        if _holds_a_run(child):
            found.append(path)
        elif tell and SEED_FOLDER.fullmatch(child.name):
            notice(f"{for_terminal(path)} has not begun to train, so it is left out")
        elif depth > 1 and not child.name.startswith("."):
            found += [each for each in runs_in(path, tell, depth - 1) if each != path]
    return found or [name]


def _holds_a_run(folder: Path) -> bool:
    folder = formats.folder_to_open(folder)
    return any((folder / sign).is_file() for sign in storage.SIGNS_OF_A_RUN)


def as_groups(given: Iterable[Any] | Mapping[str, Any], argument: str) -> list[Group]:
    """A dict names its groups. In a list, runs that differ only in their seed form a group."""
    groups: list[Group] = []
    if isinstance(given, Mapping):
        for name, members in given.items():
            listed = members if isinstance(members, list | tuple) else [members]
            groups.append((str(name), [run for each in listed for run in runs_in(each, tell=True)]))
    elif is_many(given) or is_stored(given):
        members = []
        for one in given if is_many(given) else [given]:
            members += [(run, _home(run, run is not one)) for run in runs_in(one, tell=True)]
        for home, seeds in _find_seeds(members):
            groups.append((home if home and runs_in(home) == seeds else "", seeds))
    if not groups or not all(members for _, members in groups):
        raise refuse(argument, f"a list of {argument}, or a dict of them or of lists", given)
    return groups


def differing_settings(groups: Mapping[str, list[Run]]) -> dict[str, dict[str, list[Any]]]:
    """For each setting in which the runs differ, the values that each group has."""
    runs, found = [run for group in groups.values() for run in group], {}
    for name in dict.fromkeys(name for run in runs for name in run.experiment):
        # A setting of our trainer says nothing about a user's own algorithm, nor the reverse.
        kinds = {run.is_logged for run in runs if name in run.experiment}
        values = {
            group: _distinct(run.experiment.get(name) for run in own if run.is_logged in kinds)
            for group, own in groups.items()
        }
        if len(_distinct(value for own in values.values() for value in own)) > 1:
            found[name] = values
    return found


def _distinct(values: Iterable[Any]) -> list[Any]:
    listed = list(values)  # a list cannot be a member of a set
    return [value for at, value in enumerate(listed) if listed.index(value) == at]


def facts_of(run: Run | None, conditions: Conditions | None) -> Facts:
    """What must be equal for scores that share a mean."""
    facts = conditions.facts(of_seeds=True) if conditions else {}
    if run is not None:
        # A `RunLog` with no budget cannot say that it is finished, so its end stands for one.
        whole = f"{run.budget or run.steps:,} steps" if run.is_logged else "finished"
        facts["training"] = run.shortfall or whole
    return facts


def notes_on(groups: list[Group]) -> list[str]:
    """Where the user has grouped runs that are not seeds of one experiment."""
    faults = [(name, _why_not_seeds(list(filter(None, map(Run.find, of))))) for name, of in groups]
    return [f"The runs of {name} {fault}." for name, fault in faults if fault]


def name_group(given_name: str, members: list[str], taken: Container[str]) -> str:
    """A name that is not taken. Unnamed, `runs/masks-10` and `runs/masks-11` are `runs/masks-*`."""
    pattern = os.path.commonprefix(members).rstrip("0123456789") + "*"  # noqa: RUF071
    name = given_name or (pattern if len(members) > 1 else members[0])
    free, copies = name, 1
    while free in taken:
        copies += 1
        free = f"{name} ({copies})"
    return free


def named_groups(runs: Iterable[Any] | Mapping[str, Any]) -> dict[str, list[Any]]:
    """Stored runs, by the names of their groups."""
    named: dict[str, list[Any]] = {}
    for given_name, members in as_groups(runs, "runs"):
        named[name_group(given_name, list(map(str, members)), named)] = members
    return named


def _home(run: Any, was_in_folder: bool) -> str | None:
    """The folder of runs that this one belongs to. Runs of two such folders are never one group."""
    folder, name = os.path.split(run) if is_stored(run) else (None, "")
    return folder if was_in_folder or SEED_FOLDER.fullmatch(name) else None


def _find_seeds(members: list[tuple[Any, str | None]]) -> list[tuple[str | None, list[Any]]]:
    groups: list[tuple[str | None, list[Any], list[Any]]] = []  # a home, members, and their runs
    for member, home in members:
        run = Run.find(member)
        for own_home, own, runs in groups:
            if home == own_home and run and all(runs) and not _why_not_seeds([*runs, run]):
                own.append(member)
                runs.append(run)
                break
        else:
            groups.append((home, [member], [run]))
    return [(home, own) for home, own, _ in groups]


def _is_same_experiment(one: Run, other: Run) -> bool:
    """A text in a user's settings may spell the run's own seed, as `weights/3.pt` does."""

    def is_same(text: Any, theirs: Any) -> bool:
        if not (one.is_logged and isinstance(text, str) and isinstance(theirs, str)):
            return bool(text == theirs)
        seed, their_seed = one.settings["seed"], other.settings["seed"]
        parts = map(re.escape, re.split(rf"(?<!\d)(?<!\d\.)0*{seed}(?!\.?\d)", text))
        return bool(re.fullmatch(f"0*(?:{seed}|{their_seed})".join(parts), theirs))

    names = one.experiment | other.experiment
    return all(is_same(one.experiment.get(name), other.experiment.get(name)) for name in names)


def _why_not_seeds(runs: list[Run]) -> str:
    # A run of `train` can be played again, so its own tests do not bind it.
    facts = [facts_of(run, run.conditions if run.is_logged else None) for run in runs]
    is_other = not all(_is_same_experiment(runs[0], run) for run in runs[1:])
    if is_other or differences(dict(enumerate(facts))):
        return "differ in more than their seed"
    # Two runs with the same seed differ in what no setting shows, such as a hook's code.
    seeds = {run.settings.get("seed") for run in runs}
    return "do not all have different seeds" if len(seeds) < len(runs) else ""
