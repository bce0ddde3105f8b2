"""`train`: from a user's options to a finished run. torch loads only once the folder is safe."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slide_agents import storage
from slide_agents.training import folder as run_folder
from slide_agents.training.settings import Settings, checked, resolve, resumed
from slide_env._utils.checks import refuse
from slide_env.rules import Size, Tiles
from slide_env.starts import given_starts

if TYPE_CHECKING:
    from slide_agents.agent import Agent
    from slide_agents.training.session import Session


def train(size: Size | str | None = None, *, callback: Any = None, **options: Any) -> "Agent":
    """Train a masked PPO agent, write its run folder, and return it.

    Args:
        size: The board. 3 unless the run is resumed, or starts `from_` another agent.
        callback: An SB3 callback, or a list of them.
        options: Those of `slide-puzzle train`, such as `out`, `seed`, `steps` or `masks=False`.

    Ctrl-C saves the run and then raises `KeyboardInterrupt`; SIGTERM, `SystemExit`.
    """
    return train_run({"size": size, **options}, callback)[0]


def train_run(options: dict[str, Any], callback: Any = None) -> "tuple[Agent, Path | None]":
    """The agent, and its folder in the one process that wrote it."""
    given = checked(options)
    _check_callback(callback)
    out, quiet = given.pop("out", None), given.pop("quiet", False)
    resume, overwrite = given.pop("resume", False), given.pop("overwrite", False)
    if out is None and (resume or overwrite):
        raise ValueError(f"{'resume' if resume else 'overwrite'} needs out, the run's folder")
    leads = int(os.environ.get("RANK", "0")) == 0 or "WORLD_SIZE" not in os.environ
    claim = run_folder.claimed(out, resume, overwrite)
    with claim if leads else contextlib.nullcontext(Path(out or "").expanduser()) as folder:
        job = _stored_job(folder, given) if resume else _new_job(given)
        was_empty = leads and not run_folder.run_files(folder)
        try:
            if was_empty:
                # From here on, even a run that is killed at once can be resumed.
                run_folder.begin(folder, job.options, job.starts)
            with _session(job, folder, resume) as session:
                model = session.model
                # An old run goes only now that the new one is known to work.
                if leads and overwrite and not was_empty:
                    run_folder.begin(folder, job.options, job.starts)
                if leads:
                    hardware = model.team.describe()
                    run_folder.write_config(folder, job.options, model.settings, hardware)
                session.run(callback, quiet or not leads)
        except (ValueError, OSError):
            if was_empty and not (folder / storage.CHECKPOINT).exists():
                run_folder.clear(folder)
            raise
    if not session.signal_number:
        return model.agent(), folder if leads else None
    if leads and session.done < 1:
        name = f'"{folder}"' if " " in str(folder) else folder
        again = f"slide-puzzle train --out {name} --resume"
        print(f"Stopped and saved. To go on: {again}", file=sys.stderr)
    if session.signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + session.signal_number)


def _check_callback(callback: Any) -> None:
    """SB3 takes a plain function only on its own, and a class nowhere."""
    is_list = isinstance(callback, list)
    for each in callback if is_list else [callback]:
        is_plain = not is_list and (each is None or callable(each))
        if isinstance(each, type) or not (is_plain or hasattr(each, "on_step")):
            raise refuse("callback", "an SB3 callback, or a list of them", each)


@dataclass
class _Job:
    """A run's options and start boards, and its settings if an earlier session fixed them."""

    options: Settings
    fixed: Settings | None = None
    starts: Tiles | None = None
    _parent: "Agent | None" = None

    def settings(self, on_gpu: bool = False) -> Settings:
        if self.fixed:
            return self.fixed
        if "from_" not in self.options:
            return resolve(self.options, on_gpu)
        return resolve(self.options, on_gpu, self.parent(self.options["from_"])._blueprint)

    def parent(self, name: str) -> "Agent":
        """The `from_` agent, read once."""
        from slide_agents.agent import load

        self._parent = self._parent or load(name)
        return self._parent

    def read(self, boards: Any) -> Tiles:
        """Start boards in any form, as `(N, rows, cols)`."""
        rows, cols = self.settings()["size"]
        return given_starts((rows, cols), boards).pool.reshape(-1, rows, cols)


def _new_job(given: Settings) -> _Job:
    if "start_boards" not in given:
        return _Job(given)
    job = _Job(given | {"start_boards": run_folder.START_BOARDS})
    job.starts = job.read(given["start_boards"])
    return job


def _stored_job(folder: Path, given: Settings) -> _Job:
    options, fixed = run_folder.read_config(folder)
    with storage.blaming(folder / run_folder.CONFIG):
        options, fixed = checked(options), fixed and resolve(checked(fixed), False)
    boards = given.pop("start_boards", None)
    # A run that was killed before its settings were fixed can still take new options.
    options = checked(({} if fixed else given) | resumed(options, given))
    job = _Job(options, fixed and resumed(fixed, given))
    if "start_boards" in options:
        job.starts = job.read(folder / run_folder.START_BOARDS)
    if boards is not None and (
        job.starts is None or not np.array_equal(job.read(boards), job.starts)
    ):
        raise ValueError("resuming cannot change start_boards: start a new run --from this one")
    return job


@contextlib.contextmanager
def _session(job: _Job, folder: Path, resume: bool) -> "Iterator[Session]":
    """The trainer on its device, with the weights that it goes on from. Nothing is written yet."""
    from slide_agents.policy import answers_of
    from slide_agents.training.ppo import BatchedPPO
    from slide_agents.training.session import Session
    from slide_agents.training.team import choose_device, joined, threads

    device = choose_device(job.settings())
    settings = job.settings(device.type == "cuda")
    with joined(device) as team, threads(settings["threads"]):
        session = Session(BatchedPPO(settings, team, job.starts), folder)
        if not (resume and session.resume()) and settings["from_"]:
            parent = job.parent(settings["from_"]).model
            session.model.network.load_state_dict(answers_of(parent).network.state_dict())
        team.wait()  # every member has read what the leader may now replace
        yield session
        team.wait()  # and may read what it wrote
