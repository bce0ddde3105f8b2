"""The loop that drives any trainer: its budget, its log, its checkpoints and its clean stop."""

import contextlib
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger

from slide_agents import storage
from slide_agents.agent import Agent
from slide_agents.hooks import UserCode, is_hook
from slide_agents.messages import notice, spell
from slide_agents.networks.actor_critic import ActorCritic
from slide_agents.spec import AgentSpec
from slide_agents.training.distributed import Distributed, spread_seed
from slide_agents.training.files import CONFIG
from slide_agents.training.logs import run_logger
from slide_agents.training.plan import Budget, Plan
from slide_agents.training.trainer import Metrics, Setup, make_trainer
from slide_env._utils.checks import refuse, whole_number
from slide_env._utils.progress import Report, progress_bar
from slide_env.rules import shape_name

CHECKPOINT_SECONDS = 20.0
_LOG_ROWS = 250


class Run:
    """Only the main process writes to `folder`.

    Every decision is taken between iterations, from numbers that all the processes share.
    """

    def __init__(self, folder: Path, plan: Plan, distributed: Distributed, callback: Any) -> None:
        self.folder, self.config, self.distributed = folder, plan.config, distributed
        self.signal_number, self.seconds = 0, 0.0
        self.on_checkpoint: Callable[[bool], None] = lambda is_cut_short: None
        self._totals: Counter[str] = Counter()  # since the log's last row
        self._episodes = ""

        config = plan.config
        factory = UserCode("network", config.network) if is_hook(config.network) else None
        self.actor_critic = ActorCritic(plan.spec, factory, spread_seed(config.seed, 0)[0])
        self.actor_critic.require_gradient()
        self.actor_critic.to(distributed.device)
        self.trainer = make_trainer(
            Setup(config, self.actor_critic, distributed, plan.start_boards, callback)
        )
        if config.resume and (folder / storage.CHECKPOINT).exists():
            self._load_checkpoint()
            self._check_budget(plan.earlier_budget)
        elif config.resume and (folder / storage.WEIGHTS).exists():
            path = folder / storage.CHECKPOINT
            raise ValueError(f"{path} is missing, so this run cannot go on: train --from it")
        elif plan.parent is not None:
            weights = storage.under("network", storage.read_tensors(plan.parent)[0])
            with storage.errors_naming(Path(config.from_ or "")):
                self.actor_critic.with_weights(weights)

    @property
    def progress(self) -> float:
        """The share of the budget that is used."""
        steps, minutes = self.config.steps, self.config.minutes
        return min(self.trainer.steps / steps if steps else self.seconds / 60 / (minutes or 1), 1.0)

    def agent(self, spec: AgentSpec | None = None) -> Agent:
        self.actor_critic.spec = spec or self.actor_critic.spec
        return Agent(self.actor_critic, self.trainer.steps)

    def train(self) -> None:
        config, is_main = self.config, self.distributed.is_main
        quiet = config.quiet or not is_main
        if not quiet:
            print(f"Training in {self.folder}, on {self.distributed.describe()}", file=sys.stderr)
        title = f"{shape_name(self.actor_critic.spec.env.shape)}, seed {config.seed}"
        last_depth = self.actor_critic.spec.env.starts.high
        with self._catching_signals():
            self._save_checkpoint()
            logging = run_logger(self.folder, self.trainer.steps, title, last_depth, is_main)
            with logging as logger:
                with self.trainer.running(logger), progress_bar(delay=0) as show:
                    self._iterate(logger, None if quiet else show)
                logger.dump(self.trainer.steps)  # what a callback has recorded since the last row
                self._move_on(is_cut_short=self.progress < 1)
                if is_main:
                    self.agent().save(self.folder, overwrite=True)

    def _iterate(self, logger: Logger, show: Report | None) -> None:
        saved, tick, is_first = self.seconds, time.monotonic(), True
        while (before := self.progress) < 1:
            steps = self.trainer.steps
            if (metrics := self.trainer.step(before)) is None:
                break
            tick, last_tick = time.monotonic(), tick
            own = [(tick - last_tick) * self.distributed.is_main, self.signal_number]
            took, signalled = self.distributed.all_reduce(own)
            # The first iteration waits for numba and torch to compile, which is not training.
            self.seconds, is_first = self.seconds + took * (not is_first), False
            totals = self._totals
            totals.update(episodes=metrics.episodes, solved=metrics.solved, moves=metrics.moves)
            totals.update(rollouts=1, steps=self.trainer.steps - steps)
            totals.update({"seconds": took, **metrics.averaged})
            if show:
                show(self.progress, self._describe(metrics))
            if int(self.progress * _LOG_ROWS) > int(before * _LOG_ROWS):
                self._log(logger, metrics)
            if signalled:
                self.signal_number = self.signal_number or signal.SIGTERM
                break
            if self.seconds - saved >= CHECKPOINT_SECONDS:
                self._move_on(is_cut_short=False)
                saved = self.seconds

    def _speed(self) -> float:
        return self._totals["steps"] / max(self._totals["seconds"], 1e-6)

    def _describe(self, metrics: Metrics) -> str:
        totals = self._totals
        if count := totals["episodes"]:
            solved, length = totals["solved"] / count, totals["moves"] / count
            self._episodes = f"solved {solved:6.1%}  length {length:5.1f}  "
        unscrambled = "uniform" if self.config.start_boards is None else "given"
        depth = metrics.depth or unscrambled
        return f"{self._episodes}depth {depth:<7} {self._speed():,.0f} steps/s"

    def _log(self, logger: Logger, metrics: Metrics) -> None:
        totals, episodes = self._totals, self._totals["episodes"]
        row = {"time/time_elapsed": round(self.seconds, 2), "time/fps": round(self._speed())}
        row["curriculum/depth"], row["rollout/episodes"] = metrics.depth, episodes
        if episodes:
            row["rollout/success_rate"] = totals["solved"] / episodes
            row["rollout/ep_len_mean"] = totals["moves"] / episodes
        row |= {key: totals[key] / totals["rollouts"] for key in metrics.averaged}
        for key, value in (row | metrics.latest).items():
            logger.record(key, value)
        logger.dump(self.trainer.steps)
        totals.clear()

    def _move_on(self, is_cut_short: bool) -> None:
        """Save a later checkpoint. `load` would prefer the weights of an earlier sitting to it."""
        for outdated in (storage.WEIGHTS, storage.MODEL_ZIP) if self.distributed.is_main else ():
            (self.folder / outdated).unlink(missing_ok=True)
        self._save_checkpoint()
        self.on_checkpoint(is_cut_short)

    def _save_checkpoint(self) -> None:
        if not all(weights.isfinite().all() for weights in self.actor_critic.parameters()):
            raise FloatingPointError(f"the weights became NaN by step {self.trainer.steps:,}")
        tensors, own = self.trainer.state_dict()
        if self.distributed.is_main:
            metadata = {
                "spec": self.actor_critic.spec.for_folder(self.folder),
                "steps": self.trainer.steps,
                "seconds": self.seconds,
                "totals": self._totals,
                "trainer": own,
            }
            tensors = self.actor_critic.state_dict() | tensors
            storage.write_tensors(self.folder / storage.CHECKPOINT, tensors, metadata)

    def _load_checkpoint(self) -> None:
        path = self.folder / storage.CHECKPOINT
        tensors, metadata = storage.read_tensors(path)
        with storage.errors_naming(path):
            if _identity(metadata["spec"]) != _identity(self.actor_critic.spec.for_folder(path)):
                raise ValueError(f"it has another env or network than {CONFIG} describes")
            self.actor_critic.with_weights(storage.under("network", tensors))
            self.trainer.steps = whole_number("steps", metadata["steps"], 0)
            self.trainer.load_state_dict((tensors, metadata["trainer"]))
            self.seconds, self._totals = float(metadata["seconds"]), Counter(metadata["totals"])

    def _check_budget(self, earlier: Budget | None) -> None:
        budget = Budget.of(self.config.steps, self.config.minutes)
        used = self.trainer.steps if self.config.steps else round(self.seconds / 60, 4)
        if earlier and earlier.unit != budget.unit and budget.amount < used:
            allowed = f"at least the {used:,} that this run has used"
            raise refuse(spell(budget.unit), allowed, budget.amount)
        if not self.distributed.is_main:
            return
        if earlier:
            notice(f"the budget was {earlier}, and is now {budget}")
        if self.progress >= 1:
            notice(f"the run has used its {budget}: give a larger budget to go on")

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM stop the run after its iteration. A second Ctrl-C stops it at once."""

        def note(number: int, frame: object) -> None:
            if number == self.signal_number == signal.SIGINT and self.distributed.world_size == 1:
                raise KeyboardInterrupt
            self.signal_number = number

        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    before = signal.signal(number, note)
                    stack.callback(signal.signal, number, before or signal.SIG_DFL)
            yield


def _identity(spec: dict[str, Any]) -> dict[str, Any]:
    """A stored spec, less what may differ between sittings: paths, and the names of hooks."""
    env = {key: value for key, value in spec["env_kwargs"].items() if key != "image"}
    network = is_hook(spec["network"]) or spec["network"]
    return spec | {
        "env_kwargs": env,
        "network": network,
        "reward": bool(spec.get("reward")),
        "ppo": {},
    }
