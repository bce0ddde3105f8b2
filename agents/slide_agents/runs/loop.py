"""The loop that drives any trainer: its budget, log, tests, checkpoints and clean stop."""

import contextlib
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slide_agents._utils.hooks import UserCode, is_hook
from slide_agents._utils.messages import notice, spell
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.agent.agent import Agent
from slide_agents.agent.spec import AgentSpec
from slide_agents.files import storage
from slide_agents.runs.configure import budget_of, point_out_changed
from slide_agents.runs.folder import RunFolder
from slide_agents.runs.greedy_test import GreedyTest
from slide_agents.runs.log import Log
from slide_agents.settings.agent_spec import spec_of
from slide_agents.settings.config import TrainConfig, algorithm_of
from slide_agents.training.algorithms import TRAINERS
from slide_agents.training.distributed import Distributed, spread_seed
from slide_agents.training.trainer import Figures
from slide_env._utils.checks import refuse, whole_number
from slide_env._utils.progress import progress_bar

CHECKPOINT_SECONDS = 20.0
_ROWS, _TESTS = 240, 20  # in a whole run


class Run:
    """One training run. Under torchrun every process has one, and only the main one writes.

    Every decision is taken between iterations, from numbers that all the processes share.
    """

    def __init__(
        self, config: TrainConfig, folder: RunFolder, distributed: Distributed, callback: Any
    ) -> None:
        self.config, self.folder, self.distributed = config, folder, distributed
        self.stop_signal, self.seconds = 0, 0.0
        self._checkpoint = folder.path / storage.CHECKPOINT
        self._stored_spec = spec = spec_of(config)

        own_network = UserCode("network", config.network) if is_hook(config.network) else None
        self.actor_critic = ActorCritic(spec, own_network, spread_seed(config.seed, 0)[0])
        self.actor_critic.require_gradient()
        self.actor_critic.to(distributed.device)
        kind = TRAINERS[algorithm_of(vars(config))]
        self.trainer = kind(config, self.actor_critic, distributed, callback)
        self._test = GreedyTest(spec, config.test_boards, config.test_image)
        self.log = Log(folder.path, self._test.conditions)

        if config.resume and self._checkpoint.exists():
            self._load_checkpoint()
        elif config.resume and (folder.path / storage.WEIGHTS).exists():
            how = f"start a new run with this one as {spell('from_')}"
            raise ValueError(f"{self._checkpoint} is missing, so this run cannot go on: {how}")
        elif config.from_ is not None:
            tensors, metadata = storage.read_tensors(path := storage.locate(config.from_))
            parent = ActorCritic(AgentSpec.stored(metadata, path), own_network)
            with storage.errors_naming(Path(config.from_)):
                parent.with_weights(storage.under("network", tensors))
            self.actor_critic.with_weights(parent.for_size(spec.env.shape).network.state_dict())

    @property
    def progress(self) -> float:
        """The share of the budget that is used."""
        steps, minutes = self.config.steps, self.config.minutes
        return min(self.trainer.steps / steps if steps else self.seconds / 60 / (minutes or 1), 1.0)

    def train(self) -> Agent:
        trainer, is_main = self.trainer, self.distributed.is_main
        if is_main:
            point_out_changed(self.config)
        if is_main and not self.config.quiet:
            print(f"Training in {self.folder.path}, on {self.distributed.name}", file=sys.stderr)
        with self._catching_signals():
            with self._naming_the_checkpoint(), self.log.opened(trainer.steps, is_main):
                with trainer.running(self.log.logger):
                    self._iterate()
                self.log.logger.dump(trainer.steps)  # what a callback has recorded at the end
                self._save_checkpoint()
            if not is_main:
                return Agent(self.actor_critic, trainer.steps)
            agent = Agent(self.actor_critic, trainer.steps, self.folder.path.absolute())
            image = self._stored_spec.env_kwargs.get("image")  # the run's own copy
            (agent.with_image(image) if image else agent).save(self.folder.path, overwrite=True)
            self.log.draw_curve()
        if self.progress >= 1:
            self.folder.finish()
        return agent

    def _iterate(self) -> None:
        saved_at = None
        is_quiet = self.config.quiet or not self.distributed.is_main
        with progress_bar(delay=math.inf if is_quiet else 0) as show:
            while (before := self.progress) < 1:
                steps, started = self.trainer.steps, time.monotonic()
                figures = self.trainer.iterate(before)
                if figures is None:  # a callback has stopped the run
                    self._log({}, with_test=True)
                    break
                took = time.monotonic() - started if self.distributed.is_main else 0
                took, is_stopped = self.distributed.all_reduce([took, self.stop_signal])
                if saved_at is not None:  # the first iteration waits for code to be compiled
                    self.seconds += took
                figures["time/fps"] = round((self.trainer.steps - steps) / max(took, 1e-6))

                if int(self.progress * _ROWS) > int(before * _ROWS):
                    self._log(figures, with_test=int(self.progress * _TESTS) > int(before * _TESTS))
                show(self.progress, self._status(figures))
                if is_stopped:
                    self.stop_signal = self.stop_signal or signal.SIGTERM
                    break
                if saved_at is None or self.seconds - saved_at >= CHECKPOINT_SECONDS:
                    self._save_checkpoint()
                    saved_at = self.seconds

    def _log(self, figures: Figures, with_test: bool) -> None:
        row = {"time/time_elapsed": round(self.seconds, 2)} | figures
        if with_test and self.distributed.is_main:
            agent = Agent(self.actor_critic, self.trainer.steps)
            self.trainer.last_test = self._test.columns(agent)
            row |= self.trainer.last_test
        self.log.add(self.trainer.steps, row)

    def _status(self, figures: Figures) -> str:
        test, parts = self.trainer.last_test, []
        if test:
            parts.append(f"test: solved {test['test/solve_rate']:6.1%}")
        if "test/mean_length" in test:
            parts.append(f"length {test['test/mean_length']:5.1f}")
        unscrambled = "uniform" if self.config.start_boards is None else "given"
        parts.append(f"depth {figures['curriculum/depth'] or unscrambled:<7}")
        if side := figures.get("curriculum/side"):
            parts.append(f"side {side:<2}")
        return "  ".join([*parts, f"{figures['time/fps']:,} steps/s"])

    def _save_checkpoint(self) -> None:
        if not all(weights.isfinite().all() for weights in self.actor_critic.parameters()):
            raise FloatingPointError(f"the weights became NaN by step {self.trainer.steps:,}")
        tensors, state = self.trainer.state_dict()
        if not self.distributed.is_main:
            return
        path = self.folder.path
        if not self.folder.has_begun:
            copies = self.folder.begin(self.config, self.distributed.name)
            if copies["image"]:
                self._stored_spec = self._stored_spec.with_image(path / copies["image"])
        metadata = {
            "spec": self._stored_spec.for_folder(path),
            "steps": self.trainer.steps,
            "seconds": self.seconds,
            "rows": self.log.rows,
            "trainer": state,
        }
        for outdated in (storage.WEIGHTS, storage.MODEL_ZIP):  # `load` would prefer them
            (path / outdated).unlink(missing_ok=True)
        storage.write_tensors(self._checkpoint, self.actor_critic.state_dict() | tensors, metadata)
        self.log.save()

    def _load_checkpoint(self) -> None:
        tensors, metadata = storage.read_tensors(self._checkpoint)
        with storage.errors_naming(self._checkpoint):
            if not self._stored_spec.describes(metadata["spec"]):
                raise ValueError(f"it has another env or network than {storage.CONFIG} describes")
            self.actor_critic.with_weights(storage.under("network", tensors))
            self.trainer.steps = whole_number("steps", metadata["steps"], 0)
            self.trainer.load_state_dict(tensors, metadata["trainer"])
            self.seconds = float(metadata["seconds"])
            self.log.restore(metadata)

        earlier = storage.read_settings(self.folder.path)
        unit = "steps" if self.config.steps else "minutes"
        used = self.trainer.steps if self.config.steps else round(self.seconds / 60, 4)
        if not earlier.get(unit) and (budget := getattr(self.config, unit)) < used:
            raise refuse(spell(unit), f"at least the {used:,} that this run has used", budget)
        if self.progress >= 1 and self.distributed.is_main:
            notice(f"the run has used its {budget_of(self.config)}: give a larger budget to go on")

    @contextlib.contextmanager
    def _naming_the_checkpoint(self) -> Iterator[None]:
        try:
            yield
        except (FloatingPointError, OSError) as error:
            if self.folder.has_begun and self._checkpoint.exists():
                error.add_note(f"The last good checkpoint is {self._checkpoint}.")
            raise

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM stop the run after its iteration. A second Ctrl-C stops it at once."""

        def note(number: int, frame: object) -> None:
            if number == self.stop_signal == signal.SIGINT and self.distributed.world_size == 1:
                raise KeyboardInterrupt
            self.stop_signal = number

        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, note)
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
            yield
