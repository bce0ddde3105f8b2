"""What a run's folder says about its training, and which runs are seeds of one experiment."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from slide_agents import storage
from slide_env._utils.checks import is_many, refuse

BASELINES = ("random", "manhattan", "optimal")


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
        """A key that is equal for runs that differ only in their seed."""
        # The files of boards have the same names in every run, so their contents are compared.
        files = self.file_of("start_boards"), self.file_of("test_boards")
        boards = tuple(file and file.read_bytes() for file in files)
        settings = json.dumps(self.settings | {"seed": None}, sort_keys=True)
        return settings, boards, self.shortfall and self.steps


class Groups:
    """The argument of `compare` or `plot_curves`: a list, or a dict that names the groups.

    Attributes:
        members: Everything that was given, in order.
        notes: Where a dict groups runs that are not seeds of one experiment.
    """

    def __init__(self, given: Iterable[Any] | Mapping[str, Any], argument: str) -> None:
        self.members: list[Any] = []
        self.notes: list[str] = []
        self._groups: list[tuple[str | None, list[int]]] = []  # a name, and places in `members`
        if isinstance(given, Mapping):
            for name, group in given.items():
                self._add(str(name), group if isinstance(group, list | tuple) else [group])
        elif is_many(given):
            self.members = list(given)
            self._groups = [(None, places) for places in _find_seeds(self.members)]
        if not self._groups or not all(places for _, places in self._groups):
            raise refuse(argument, f"a list of {argument}, or a dict of them or of lists", given)

    def named(self, own_names: Sequence[str]) -> dict[str, list[int]]:
        """Each group's name and places. A list's groups are named after their members."""
        groups: dict[str, list[int]] = {}
        for given_name, places in self._groups:
            label = given_name or _shared_name([own_names[place] for place in places])
            names = (f"{label} ({copy})" if copy > 1 else label for copy in count(1))
            groups[next(name for name in names if name not in groups)] = places
        return groups

    def _add(self, name: str, group: Sequence[Any]) -> None:
        self._groups.append((name, [len(self.members) + place for place in range(len(group))]))
        self.members += group
        runs = list(filter(None, map(Run.find, group)))
        if len({run.experiment for run in runs}) > 1:
            self.notes.append(f"The runs of {name} differ in more than their seed.")
        elif len({run.settings.get("seed") for run in runs}) < len(runs):
            self.notes.append(f"Some runs of {name} have the same seed.")


def _find_seeds(members: list[Any]) -> list[list[int]]:
    """Runs that differ only in their seed share a group. Anything else stands alone."""
    groups: dict[object, list[int]] = {}
    seen: Counter[object] = Counter()
    for place, member in enumerate(members):
        key: object = place
        if run := Run.find(member):
            # Two runs with the same seed differ in what no setting shows, such as a hook's code.
            seen[run.experiment, run.settings.get("seed")] += 1
            key = run.experiment, seen[run.experiment, run.settings.get("seed")]
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def _shared_name(names: list[str]) -> str:
    """`runs/masks-10` and `runs/masks-11` become `runs/masks-*`."""
    start = os.path.commonprefix(names)  # noqa: RUF071
    return names[0] if len(names) == 1 else start.rstrip("0123456789") + "*"
