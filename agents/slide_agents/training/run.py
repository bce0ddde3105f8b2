"""`train`: from a user's options to a finished run. torch loads only once the folder is safe."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_agents import storage
from slide_agents.training import folder as run_folder
from slide_agents.training.settings import Settings, checked, resolve, resumed
from slide_env import Board
from slide_env.checks import refuse
from slide_env.rules import Size, Tiles
from slide_env.starts import given_starts

if TYPE_CHECKING:
    from slide_agents.agent import Agent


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
    for each in callback if isinstance(callback, list) else [callback]:
        if not (each is None or callable(each) or hasattr(each, "on_step")):
            raise refuse("callback", "an SB3 callback, or a list of them", each)
    out, quiet = given.pop("out", None), given.pop("quiet", False)
    resume, overwrite = given.pop("resume", False), given.pop("overwrite", False)
    if out is None and (resume or overwrite):
        raise ValueError(f"{'resume' if resume else 'overwrite'} needs out, the run's folder")
    leads = int(os.environ.get("RANK", "0")) == 0 or "WORLD_SIZE" not in os.environ
    claim = run_folder.claimed(out, resume, overwrite)
    with claim if leads else contextlib.nullcontext(Path(out or "").expanduser()) as folder:
        job = _Job(folder, given, resume, leads)
        is_new = leads and not resume and not (folder / run_folder.CONFIG).exists()
        try:
            if is_new:
                # From here on, even a run that is killed at once can be resumed.
                job.record()
            agent = job.run(callback, overwrite, quiet or not leads)
        except (ValueError, OSError):
            if is_new and not (folder / storage.CHECKPOINT).exists():
                for name in job.written:
                    (folder / name).unlink(missing_ok=True)
            raise
    return agent, folder if leads else None


class _Job:
    def __init__(self, folder: Path, given: Settings, resume: bool, leads: bool) -> None:
        self.folder, self.resume, self.leads = folder, resume, leads
        self.written: set[str] = set()
        self.options, self.settings = given, None
        boards = given.get("start_boards")
        if resume:
            stored, settings = run_folder.read_config(folder)
            with storage.blaming(folder / run_folder.CONFIG):
                stored, settings = checked(stored), settings and resolve(checked(settings), False)
            self.settings = settings and resumed(settings, given)
            self.options = resumed(stored, given)
            self.options = {k: v for k, v in self.options.items() if v is not None}
            boards = folder / run_folder.START_BOARDS if "start_boards" in stored else None
        self.pool: Tiles | None = None
        if boards is not None:
            self.options["start_boards"] = run_folder.START_BOARDS
            self.shape = tuple((self.settings or self._resolve(False))["size"])
            self.pool = given_starts(self.shape, boards).pool

    def record(self, settings: Settings | None = None, hardware: str | None = None) -> None:
        """Write down what the run is."""
        from slide_env.notation import write_boards

        if self.pool is not None and not self.resume:
            self.written.add(run_folder.START_BOARDS)
            boards = [Board(tiles, self.shape) for tiles in self.pool.tolist()]
            write_boards(self.folder / run_folder.START_BOARDS, boards)
        self.written.add(run_folder.CONFIG)
        run_folder.write_config(self.folder, self.options, settings, hardware)

    def _resolve(self, on_gpu: bool) -> Settings:
        if "from_" not in self.options:
            return resolve(self.options, on_gpu)
        from slide_agents.agent import load

        return resolve(self.options, on_gpu, load(self.options["from_"])._blueprint)

    def run(self, callback: Any, overwrite: bool, quiet: bool) -> "Agent":
        from slide_agents.training.ppo import BatchedPPO
        from slide_agents.training.progress import live_line
        from slide_agents.training.session import Session
        from slide_agents.training.team import choose_device, joined, threads

        device = choose_device(self.settings or self._resolve(False))
        settings = self.settings or self._resolve(device.type == "cuda")
        with joined(device) as team, threads(settings["threads"]):
            model = BatchedPPO(settings, team, self.pool)
            session = Session(model, self.folder)
            if self.resume:
                session.resume()
            if settings["from_"] and not session.has_checkpoint:
                tensors, _ = storage.read_tensors(storage.locate(settings["from_"]))
                model.network.load_state_dict(storage.under("network", tensors))
            team.total([0])  # every member has read what the leader may now replace
            if self.leads:
                if overwrite:
                    run_folder.clear(self.folder)
                self.record(settings, team.describe())
            if not quiet:
                print(f"Training in {self.folder}, on {team.describe()}", file=sys.stderr)
            with live_line(quiet) as show:
                session.run(callback, show)
        if session.signal_number and session.done < 1:
            if self.leads:
                again = f"slide-puzzle train --out {self.folder} --resume"
                print(f"Stopped and saved. To go on: {again}", file=sys.stderr)
            if session.signal_number == signal.SIGINT:
                raise KeyboardInterrupt
            raise SystemExit(128 + session.signal_number)
        return model.agent()
