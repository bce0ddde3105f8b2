"""Telling which of several agents are seeds of one experiment."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from slide_agents.evaluation.report import Report
from slide_agents.evaluation.stored_runs import StoredRun
from slide_env._utils.checks import refuse


def grouped(agents: Any, name: str) -> dict[str, list[Any]]:
    """The user's own groups, from a dict, or else those that a list falls into."""
    groups = {}
    if isinstance(agents, Mapping):
        groups = {
            str(group): list(members) if isinstance(members, list | tuple) else [members]
            for group, members in agents.items()
        }
    elif isinstance(agents, Iterable) and not isinstance(agents, str):
        groups = _group_seeds(list(agents))
    if not groups or not all(groups.values()):
        raise refuse(name, f"a list of {name}, or a dict of {name} or of lists of them", agents)
    return groups


def notes_on_groups(groups: dict[str, list[Any]]) -> list[str]:
    """A dict can call any runs seeds of one experiment."""
    notes = []
    for name, members in groups.items():
        runs = [run for member in members if (run := StoredRun.of(member))]
        if len({run.experiment for run in runs}) > 1:
            notes.append(f"The runs of {name} differ in more than their seed.")
        elif len({run.settings.get("seed") for run in runs}) < len(runs):
            notes.append(f"Some runs of {name} have the same seed.")
    return notes


def _group_seeds(agents: list[Any]) -> dict[str, list[Any]]:
    """Runs that differ only in the seed share a group. Anything else stands alone."""
    alike: dict[object, list[Any]] = {}
    seen: Counter[object] = Counter()
    for place, agent in enumerate(agents):
        # Two runs with one seed differ in something that no setting shows, such as a hook's code.
        key: object = place
        if run := StoredRun.of(agent):
            twin = (experiment := run.experiment), run.settings.get("seed")
            seen[twin] += 1
            key = experiment, seen[twin]
        alike.setdefault(key, []).append(agent)
    groups: dict[str, list[Any]] = {}
    for members in alike.values():
        name = label = _label(members)
        copies = 1
        while name in groups:
            copies += 1
            name = f"{label} ({copies})"
        groups[name] = members
    return groups


def _label(members: list[Any]) -> str:
    first = members[0]
    if isinstance(first, Report):
        return first.name
    if not isinstance(first, str | os.PathLike):
        return type(first).__name__
    if len(members) == 1:
        return str(first)
    # runs/masks-10 and runs/masks-11 become runs/masks-*
    shared = os.path.commonprefix([str(member) for member in members])  # noqa: RUF071
    return shared.rstrip("0123456789") + "*"
