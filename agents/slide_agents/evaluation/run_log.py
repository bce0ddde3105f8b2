"""`RunLog`: a run folder for an algorithm of the user's own."""

import inspect
import json
import os
import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from slide_agents._utils.hooks import name_of
from slide_agents._utils.option_types import count
from slide_agents.evaluation.logged import record_of
from slide_agents.evaluation.report import Report
from slide_agents.evaluation.scoring import evaluate
from slide_agents.files import formats, storage
from slide_agents.protocol.conditions import Conditions, require_equal
from slide_agents.runs.folder import claimed
from slide_agents.runs.greedy_test import test_columns
from slide_agents.runs.progress import STEPS, ProgressFile, as_cell
from slide_agents.runs.record import INCIDENTAL
from slide_env._utils.checks import refuse
from slide_env._utils.files import as_path, write_atomically
from slide_env.env.arguments import EnvArguments
from slide_env.env.config import ARGUMENTS, EnvConfig

_OF_EVALUATE = inspect.signature(evaluate).parameters.keys()


class RunLog:
    """Tests your own algorithm as it trains, and keeps what `plot` and `evaluate` need.

    It keeps scores, and no weights.

    Args:
        folder: The run's folder. By default it is a new numbered folder under runs/.
        env_kwargs: The arguments of the env that the policy plays in.
        settings: Your algorithm's settings. Runs with equal settings are seeds of one experiment.
        seed: The seed that you gave your algorithm. By default that in `settings`, or else 0.
        budget: The env steps that it is to train for. Until a test is there, it is unfinished.
        resume: Go on with the log in `folder`. The first test replaces any rows after its steps.
        overwrite: Begin anew in `folder`. Its old run moves to a `replaced-` folder inside it.

    Attributes:
        folder: The run's folder.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
        *,
        budget: int | None = None,
        resume: bool = False,
        overwrite: bool = False,
    ) -> None:
        if resume and (overwrite or folder is None):
            raise ValueError("resume needs a folder, and cannot go with overwrite")
        path = None if folder is None else as_path(folder)
        budget = None if budget is None else count(1).check("budget", budget)
        own = _comparable(_described(env_kwargs, settings, seed), folder)
        self._env_kwargs, self._may_go_back = env_kwargs and dict(env_kwargs), resume
        self._record: dict[str, Any] = {"options": {}, "settings": own, "steps": 0, "rows": []}
        self._record |= {"format_version": formats.FORMAT_VERSION, "report": None}
        with claimed({"out": path, "resume": resume, "overwrite": overwrite}) as claim:
            self.folder, self._path = claim.path, claim.path.absolute() / storage.RUN_LOG
            self._progress = ProgressFile(self._path.parent)
            if resume and claim.earlier_files:
                self._record = _resumed(self._path, own, folder)
            self._record["budget"] = budget or self._record.get("budget")
            claim.clear(overwrite)
            self._save()

    def test(self, steps: int, agent: Any = None, **more: Any) -> Report:
        """Score a player with `evaluate`, and add a row to the log.

        Args:
            steps: The env steps that training has used.
            agent: As in `evaluate`, such as an SB3 model.
            **more: Any argument of `evaluate`, such as `policy=f` or `boards`. Any other name is
                a column of your own, with a number or text, such as `loss=0.3`.
        """
        steps, last = count(0).check("steps", steps), self._record["steps"]
        if steps < last and not self._may_go_back:
            raise refuse(
                "steps", f"at least the last test's {last:,}: a new run needs a new RunLog", steps
            )
        given: dict[str, Any] = {"env_kwargs": self._env_kwargs}
        if "policy" not in more and not hasattr(agent, "predict"):  # the others play in no env
            given = {key: (self._env_kwargs or {}).get(key) for key in ("size", "goal")}
        given |= {name: more.pop(name) for name in _OF_EVALUATE & more.keys()}
        columns = {name: _cell(name, value) for name, value in more.items()}
        report = evaluate(agent, **given)
        results = report.results["solved"], report.results["length"]
        row = {STEPS: steps, **test_columns(report.board_set, *results)}
        if taken := row.keys() & columns.keys():
            raise ValueError(f"the column {min(taken)} is the log's own: give yours another name")
        rows = [*(each for each in self._record["rows"] if each[STEPS] < steps), row | columns]
        if len(rows) > 1:
            tests = Conditions(**self._record["report"]["conditions"]), report.conditions
            was, now = (each.facts(of_seeds=True) for each in tests)
            require_equal(f"the rows of {self.folder}", {"the last": was, "this one": now})
        self._record |= {"steps": steps, "rows": rows, "report": record_of(report)}
        self._may_go_back = False
        self._save()
        return report

    def _save(self) -> None:
        write_atomically(self._path, json.dumps(self._record, default=_plain).encode())
        self._progress.save(self._record["rows"])


def _described(env_kwargs: Any, settings: Any, seed: Any) -> dict[str, Any]:
    """All the run's settings. The env's have the form that `train` stores."""
    for name, given in (("env_kwargs", env_kwargs), ("settings", settings)):
        if not isinstance(given, Mapping | None):
            raise refuse(name, "a dict", given)
    settings, config = dict(settings or {}), EnvConfig(**env_kwargs or {})
    seed = count(0).check("seed", settings.get("seed", 0) if seed is None else seed)
    if settings.setdefault("seed", seed) != seed:
        raise ValueError(f"seed is {seed}, but settings has the seed {settings['seed']!r}")
    env = {field.name: field.default for field in fields(EnvArguments)} | dict(env_kwargs or {})
    env["invalid_penalty"] = env["invalid_penalty"] or None
    return {**env, **settings, "size": config.shape, "goal": str(config.goal)}


def _comparable(settings: dict[str, Any], folder: Any) -> dict[str, Any]:
    """As JSON holds them, less what differs for every run: addresses, and paths in its folder."""
    plain = json.loads(re.sub(r" at 0x\w+", "", json.dumps(settings, default=_plain)))
    for name in plain.keys() - ARGUMENTS if folder and Path(folder).parts else ():
        if isinstance(plain[name], str) and Path(plain[name]).is_relative_to(folder):
            del plain[name]
    return dict(plain)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return name_of(value) if callable(value) else str(value)


def _resumed(path: Path, settings: dict[str, Any], folder: Any) -> dict[str, Any]:
    if not path.is_file():
        raise ValueError(f"{path.parent} holds a run of `train`, which a RunLog cannot resume")
    record = storage.read_config(path)
    for name in settings | (earlier := _comparable(record["settings"], folder)):
        if (was := earlier.get(name)) != settings.get(name) and name not in INCIDENTAL:
            raise ValueError(f"this run has {name}={was!r}, and resuming cannot change it")
    return record


def _cell(name: str, value: Any) -> float | str | None:
    value = value.item() if getattr(value, "ndim", None) == 0 else value  # a tensor, or NumPy's
    if not isinstance(value, int | float | str | None):
        raise refuse(f"the column {name}", "one number, or text", value)
    return None if value is None else as_cell(value)
