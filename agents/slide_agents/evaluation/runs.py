"""What a run's folder says about its training, and which runs are seeds of one experiment."""

import os
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slide_agents import storage
from slide_env._utils.checks import is_many, refuse

BASELINES = ("random", "manhattan", "optimal")
Group = tuple[str, list[Any]]  # the name that the user gave it or "", and its members


def is_stored(agent: Any) -> bool:
    """Whether this is the name of a run or of a shipped agent."""
    return isinstance(agent, str | os.PathLike) and agent not in BASELINES


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    steps: int

    @classmethod
    def find(cls, name: Any) -> "Run | None":
        """The run of this name, or None. A saved or shipped agent has no settings, so is no run."""
        if not is_stored(name):
            return None
        try:
            weights = storage.locate(name)
            settings = storage.read_settings(weights.parent)
            steps = storage.read_metadata(weights)["steps"]
        except (OSError, ValueError, KeyError):  # `load` reports these, where they matter
            return None
        is_run = settings and weights.name in (storage.WEIGHTS, storage.CHECKPOINT)
        return cls(weights.parent, settings, steps) if is_run else None

    @property
    def shortfall(self) -> str:
        """How far an unfinished run got. It is empty for a finished run."""
        if budget := self.settings.get("steps"):
            return f"{self.steps:,} of its {budget:,} steps" if self.steps < budget else ""
        try:
            minutes = storage.read_metadata(self.folder / storage.CHECKPOINT)["seconds"] / 60
        except (OSError, ValueError, KeyError):  # only a checkpoint has the time
            return ""
        budget = self.settings.get("minutes") or 0
        return f"{minutes:.3g} of its {budget:g} minutes" if minutes < budget else ""

    def file_of(self, setting: str) -> Path | None:
        name = self.settings.get(setting)
        return self.folder / name if name and (self.folder / name).exists() else None

    @property
    def experiment(self) -> tuple[Any, ...]:
        """What is equal for runs that differ only in their seed."""
        # The files of boards have the same names in every run, so their contents are compared.
        files = self.file_of("start_boards"), self.file_of("test_boards")
        boards = [file and file.read_bytes() for file in files]
        return self.settings | {"seed": None}, boards, self.shortfall and self.steps


def as_groups(given: Iterable[Any] | Mapping[str, Any], argument: str) -> list[Group]:
    """A dict names its groups. In a list, runs that differ only in their seed form a group."""
    groups: list[Group] = []
    if isinstance(given, Mapping):
        for name, members in given.items():
            is_list = isinstance(members, list | tuple)
            groups.append((str(name), list(members) if is_list else [members]))
    elif is_many(given):
        groups = [("", members) for members in _find_seeds(given)]
    if not groups or not all(members for _, members in groups):
        raise refuse(argument, f"a list of {argument}, or a dict of them or of lists", given)
    return groups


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


def _find_seeds(members: Iterable[Any]) -> list[list[Any]]:
    groups: list[list[tuple[Any, Any]]] = []  # each member, with its run or None
    for member in members:
        run = Run.find(member)
        for group in groups:
            runs = [run, *(other for _, other in group)]
            if all(runs) and not _why_not_seeds(runs):
                group.append((member, run))
                break
        else:
            groups.append([(member, run)])
    return [[member for member, _ in group] for group in groups]


def _why_not_seeds(runs: list[Any]) -> str:
    if any(run.experiment != runs[0].experiment for run in runs[1:]):
        return "differ in more than their seed"
    # Two runs with the same seed differ in what no setting shows, such as a hook's code.
    seeds = {run.settings.get("seed") for run in runs}
    return "do not all have different seeds" if len(seeds) < len(runs) else ""
