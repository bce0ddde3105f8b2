"""What a run's folder says of how its agent was trained. It needs no torch."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slide_agents import storage
from slide_agents.evaluation.baselines import BASELINES


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    settings: dict[str, Any]
    steps: int
    shortfall: str | None
    """How far an unfinished run got."""

    @classmethod
    def of(cls, agent: Any) -> "StoredRun | None":
        """None for anything but a run, as for a saved agent, which has no settings."""
        if not isinstance(agent, str | os.PathLike) or agent in (*BASELINES, *storage.SHIPPED):
            return None
        try:
            weights = storage.locate(agent)
            settings = storage.read_settings(weights.parent)
            if not settings or weights.name not in (storage.WEIGHTS, storage.CHECKPOINT):
                return None
            steps = storage.read_metadata(weights)["steps"]
        except (OSError, ValueError, KeyError):  # loading it says what is wrong, if that matters
            return None
        return cls(weights.parent, settings, steps, _shortfall(weights.parent, settings, steps))

    @property
    def start_boards(self) -> str | None:
        name = self.settings.get("start_boards")
        return str(self.folder / name) if name and (self.folder / name).exists() else None

    @property
    def experiment(self) -> tuple[Any, ...]:
        """Equal for runs that differ in their seed alone."""
        # Other inputs are named by their contents. Start boards have one name in every run.
        boards = self.start_boards and Path(self.start_boards).read_bytes()
        settings = json.dumps(self.settings | {"seed": None}, sort_keys=True)
        return settings, boards, self.shortfall and self.steps


def _shortfall(folder: Path, settings: dict[str, Any], steps: int) -> str | None:
    if budget := settings.get("steps"):
        return f"{steps:,} of its {budget:,} steps" if steps < budget else None
    try:
        minutes = storage.read_metadata(folder / storage.CHECKPOINT)["seconds"] / 60
    except (OSError, ValueError, KeyError):  # only the checkpoint has the clock
        return None
    budget = settings.get("minutes") or 0
    return f"{minutes:.3g} of its {budget:g} minutes" if minutes < budget else None
