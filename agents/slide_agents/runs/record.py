"""What a run's folder says about its training."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from slide_agents.agent.spec import AgentSpec
from slide_agents.files import storage
from slide_agents.protocol.conditions import Conditions
from slide_agents.runs.greedy_test import GreedyTest

BASELINES = ("random", "manhattan", "optimal")
INCIDENTAL = ("device", "threads", "compile", "run_name", "resume", "overwrite")
"""Settings that say where or how a run was started, and not what it does."""


def is_stored(agent: Any) -> bool:
    """Whether this is the name of a run or of a shipped agent."""
    return isinstance(agent, str | os.PathLike) and agent not in BASELINES


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: dict[str, Any]
    steps: int
    used: float  # in the budget's unit
    budget: float | None
    unit: str = "steps"
    is_logged: bool = False
    """Whether a `RunLog` wrote it. Its settings are then the user's own, and it has no weights."""

    @classmethod
    def find(cls, name: Any) -> "Run | None":
        """The run of this name, or None. A saved or shipped agent has no settings, so is no run."""
        if not is_stored(name):
            return None
        log = Path(name).expanduser() / storage.RUN_LOG
        if name not in storage.SHIPPED and log.is_file():
            record = storage.read_config(log)
            with storage.errors_naming(log):
                steps, budget = record["steps"], record["budget"]
                return cls(log.parent, record["settings"], steps, steps, budget, is_logged=True)
        try:
            weights = storage.locate(name)
            folder, steps = weights.parent, storage.read_metadata(weights)["steps"]
            settings = storage.read_settings(folder)
            if not settings or weights.name not in (storage.WEIGHTS, storage.CHECKPOINT):
                return None
            if settings["steps"]:
                return cls(folder, settings, steps, steps, settings["steps"])
            used = budget = settings["minutes"]
            if (folder / storage.CHECKPOINT).exists():  # only a checkpoint has the time
                used = storage.read_metadata(folder / storage.CHECKPOINT)["seconds"] / 60
            return cls(folder, settings, steps, used, budget, "minutes")
        except (OSError, ValueError, KeyError):  # `load` reports these, where they matter
            return None

    @property
    def progress(self) -> float:
        """The share of its budget that the run has used."""
        return min(self.used / self.budget, 1) if self.budget else 1

    @property
    def shortfall(self) -> str:
        """How far an unfinished run got. It is empty for a finished run."""
        used = f"{self.used:,}" if self.unit == "steps" else f"{self.used:.3g}"
        return f"{used} of its {self.budget:,.15g} {self.unit}" if self.progress < 1 else ""

    @cached_property
    def conditions(self) -> Conditions | None:
        """Those of the tests in its log."""
        path = self.folder / (storage.RUN_LOG if self.is_logged else storage.CONDITIONS)
        with storage.errors_naming(path):
            if self.is_logged:
                report = storage.read_config(path)["report"]
                return Conditions(**report["conditions"]) if report else None
            if path.exists():
                return Conditions(**json.loads(path.read_bytes()))
            # Format 5 did not store them, and by default it tested a run on its start boards.
            weights = storage.locate(self.folder)
            spec = AgentSpec.stored(storage.read_metadata(weights), weights)
            boards = self.file_of("test_boards") or self.file_of("start_boards")
            return GreedyTest(spec, boards, self.file_of("test_image")).conditions

    def file_of(self, setting: str) -> Path | None:
        name = self.settings.get(setting)
        return self.folder / name if name and (self.folder / name).exists() else None

    @cached_property
    def experiment(self) -> dict[str, Any]:
        """The settings that are equal for the seeds of one experiment."""
        settings = {k: v for k, v in self.settings.items() if k not in ("seed", *INCIDENTAL)}
        for name in () if self.is_logged else storage.BOARDS:
            if file := self.file_of(name):  # it has the same name in every run
                settings[name] = f"boards-{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
        return settings
