"""Telling which of several agents are seeds of one experiment."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

from slide_agents.config.files import CONFIG, read_run
from slide_agents.evaluation.baselines import BASELINES
from slide_agents.evaluation.report import Report
from slide_agents.storage import SHIPPED


def group_seeds(agents: list[Any]) -> dict[str, list[Any]]:
    """Runs whose settings differ only in the seed share a group. Anything else stands alone."""
    alike: dict[object, list[Any]] = {}
    seen: Counter[object] = Counter()
    for place, agent in enumerate(agents):
        # Two runs with one seed differ in something that no setting shows, such as a hook's code.
        if run := _experiment_and_seed(agent):
            seen[run] += 1
        alike.setdefault((run[0], seen[run]) if run else place, []).append(agent)
    groups: dict[str, list[Any]] = {}
    for members in alike.values():
        name = label = _label(members)
        copies = 1
        while name in groups:
            copies += 1
            name = f"{label} ({copies})"
        groups[name] = members
    return groups


def _experiment_and_seed(agent: Any) -> tuple[str, Any] | None:
    if not isinstance(agent, str | os.PathLike) or agent in (*BASELINES, *SHIPPED):
        return None
    try:
        _, settings = read_run(Path(agent).expanduser() / CONFIG)
    except (OSError, ValueError):  # a saved agent has no settings
        return None
    if not settings:
        return None
    return json.dumps(settings | {"seed": None}, sort_keys=True), settings.get("seed")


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
