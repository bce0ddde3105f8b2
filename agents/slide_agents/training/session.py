"""One stretch of a run: its budget, its log, its checkpoints and its clean stop."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger

from slide_agents import storage
from slide_agents.blueprint import Blueprint
from slide_agents.training.curve import curve_png
from slide_agents.training.folder import CONFIG, CURVE
from slide_agents.training.logs import RunLog
from slide_agents.training.objective import LOSS_TERMS
from slide_agents.training.ppo import BatchedPPO
from slide_agents.training.progress import live_line
from slide_env.rules import shape_name

CHECKPOINT_SECONDS = 20.0
_LOG_ROWS = 250


class Session:
    """Drives a trainer through its budget. Only the team's first member writes to `folder`.

    Every decision is taken between rollouts, from numbers that the whole team shares.
    """

    def __init__(self, model: BatchedPPO, folder: Path) -> None:
        self.model, self.folder = model, folder
        self.signal_number = 0
        self._leads = model.team.rank == 0
        self._seconds = self._logged_seconds = 0.0
        self._logged_steps = 0
        self._episodes = ""

    def resume(self) -> bool:
        """Take up the checkpoint. False if the run was stopped before its first one."""
        path = self.folder / storage.CHECKPOINT
        if not path.exists():
            if (self.folder / storage.WEIGHTS).exists():
                raise ValueError(f"{path} is missing, so this run cannot go on: train --from it")
            return False
        tensors, about = storage.read_tensors(path)
        with storage.blaming(path):
            if Blueprint(**about["blueprint"]) != self.model.blueprint:
                raise ValueError(f"it has another env or network than {CONFIG} describes")
            self.model.restore(tensors, about)
            self._seconds, self._logged_seconds, self._logged_steps = about["clock"]
        return True

    @property
    def done(self) -> float:
        """The share of the budget that is used."""
        steps, minutes = (self.model.settings[name] for name in ("steps", "minutes"))
        used = self.model.num_timesteps / steps if steps else self._seconds / 60 / minutes
        return min(float(used), 1.0)

    def run(self, callback: Any, quiet: bool) -> None:
        model = self.model
        if not quiet:
            print(f"Training in {self.folder}, on {model.team.describe()}", file=sys.stderr)
        log = RunLog(self.folder, model.num_timesteps) if self._leads else None
        model.set_logger(Logger(str(self.folder), [log] if log else []))
        model.watched = callback is not None
        model._total_timesteps = model.settings["steps"] or 0
        model.start_time = time.time_ns()
        with self._catching_signals(), live_line(quiet) as show:
            self._checkpoint()
            if self._leads and self.done < 1:
                for outdated in (storage.WEIGHTS, storage.MODEL_ZIP):
                    (self.folder / outdated).unlink(missing_ok=True)
            try:
                self._train(model._init_callback(callback), show)
                self._checkpoint()
            except (FloatingPointError, OSError) as error:
                kept = self.folder / storage.CHECKPOINT
                raise type(error)(f"{error}. The last good checkpoint is {kept}") from error
            if log:
                title = f"{shape_name(model.blueprint.env.shape)}, seed {model.settings['seed']}"
                model.agent().save(self.folder, overwrite=True)
                storage.replace_file(self.folder / CURVE, curve_png(log.rows, title))

    def _train(self, callback: Any, show: Callable[[float, str], None]) -> None:
        model = self.model
        callback.on_training_start({"self": model, "total_timesteps": model._total_timesteps}, {})
        born, saved = time.monotonic() - self._seconds, self._seconds
        while (before := self.done) < 1:
            model._current_progress_remaining = 1 - before
            if not model.collect_rollouts(model.env, callback):
                break
            model.train()
            own = [(time.monotonic() - born) * self._leads, self.signal_number]
            self._seconds, signalled = model.team.total(own)
            show(self.done, self._describe())
            if int(self.done * _LOG_ROWS) > int(before * _LOG_ROWS):
                self._log()
            if signalled:
                self.signal_number = self.signal_number or signal.SIGTERM
                break
            if self._seconds - saved >= CHECKPOINT_SECONDS:
                self._checkpoint()
                saved = self._seconds
        callback.on_training_end()

    def _speed(self) -> float:
        seconds = max(self._seconds - self._logged_seconds, 1e-6)
        return (self.model.num_timesteps - self._logged_steps) / seconds

    def _describe(self) -> str:
        tally, config = self.model.tally, self.model.settings
        if count := tally["episodes"]:
            self._episodes = (
                f"solved {tally['solved'] / count:6.1%}  length {tally['moves'] / count:5.1f}  "
            )
        depth = self.model.curriculum.stage.depth
        last = "given" if config["start_boards"] else config["scramble_depth"]
        stage = [1, depth] if depth else last
        name = "-".join(map(str, stage)) if isinstance(stage, list) else stage
        return f"{self._episodes}depth {name:<7} {self._speed():,.0f} steps/s"

    def _log(self) -> None:
        model, tally, record = self.model, self.model.tally, self.model.logger.record
        record("time/time_elapsed", round(self._seconds, 2))
        record("time/fps", round(self._speed()))
        record("curriculum/depth", model.curriculum.stage.depth)
        record("rollout/episodes", tally["episodes"])
        if tally["episodes"]:
            record("rollout/success_rate", tally["solved"] / tally["episodes"])
            record("rollout/ep_len_mean", tally["moves"] / tally["episodes"])
        for term in LOSS_TERMS:
            record(f"train/{term}", tally[term] / tally["rollouts"])
        record("train/entropy", -tally["entropy_loss"] / tally["rollouts"])
        record("train/explained_variance", model.rollout.explained_variance())
        record("train/learning_rate", model.lr_schedule(1) * model._current_progress_remaining)
        model.logger.dump(model.num_timesteps)
        tally.clear()
        self._logged_seconds, self._logged_steps = self._seconds, model.num_timesteps

    def _checkpoint(self) -> None:
        model = self.model
        if not all(weights.isfinite().all() for weights in model.network.parameters()):
            raise FloatingPointError(f"the weights became NaN by step {model.num_timesteps:,}")
        tensors, about = model.state()
        if self._leads:
            about["clock"] = [self._seconds, self._logged_seconds, self._logged_steps]
            storage.write_tensors(self.folder / storage.CHECKPOINT, tensors, about)

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM stop the run after its rollout. A second Ctrl-C stops it at once."""

        def note(number: int, frame: object) -> None:
            if number == self.signal_number == signal.SIGINT and self.model.team.size == 1:
                raise KeyboardInterrupt
            self.signal_number = number

        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, note)
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
            yield
