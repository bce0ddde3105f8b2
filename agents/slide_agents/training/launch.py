"""`train`: from a user's options to a finished run. torch loads only once the folder is safe."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_agents import hooks, inputs, storage
from slide_agents.messages import spell
from slide_agents.training import derive
from slide_agents.training import folder as run_folder
from slide_agents.training.config import Options, TrainConfig, checked
from slide_agents.training.files import read_options
from slide_agents.training.plan import Plan, plan_run
from slide_agents.training.threads import cpu_threads
from slide_env._utils.checks import refuse
from slide_env.rules import Size

if TYPE_CHECKING:
    from slide_agents.agent import Agent
    from slide_agents.training.loop import Run


def train(
    size: Size | str | None = None,
    config: TrainConfig | str | os.PathLike[str] | None = None,
    *,
    callback: Any = None,
    **options: Any,
) -> "Agent":
    """Train an agent, write its run folder, and return it.

    Args:
        size: The board. 3 unless the run is resumed, or starts `from_` another agent.
        config: A `TrainConfig`, a TOML file, or a run's `config.json`.
        callback: An SB3 callback, or a list of them.
        options: Any of `TrainConfig`'s fields, such as `out`, `steps`, `network`, `reward` or
            `curriculum`. They override `config`.

    Ctrl-C saves the run and then raises `KeyboardInterrupt`; SIGTERM, `SystemExit`.
    """
    if isinstance(size, TrainConfig):
        raise ValueError("the first argument is the size: give a TrainConfig as config=")
    return launch(gather(config, {"size": size, **options}), callback)[0]


def gather(config: Any, options: Options) -> Options:
    """All that the user has said, checked."""
    given = checked(options)
    if config is not None:
        given = derive.on_top_of(read_options(config, given), given)
    else:
        given = {name: value for name, value in given.items() if value is not None}
    for name in ("resume", "overwrite"):
        if given.get(name) and given.get("out") is None:
            raise ValueError(f"{spell(name)} needs {spell('out')}, the run's folder")
    return given


def launch(given: Options, callback: Any = None) -> "tuple[Agent, Path | None]":
    """The agent, and its folder in the one process that wrote it."""
    _check_callback(callback)
    out, resume, overwrite = given.get("out"), given.get("resume"), given.get("overwrite")
    if int(os.environ.get("RANK", "0")) == 0 or "WORLD_SIZE" not in os.environ:
        with run_folder.claimed(out, bool(resume), bool(overwrite)) as folder:
            plan = plan_run(given, folder)
            run = _run_in(folder, plan, callback)
    else:
        folder = Path(out or "").expanduser()
        with _opened(folder, plan := plan_run(given, folder), callback) as run:
            run.train()
    is_main = run.distributed.is_main
    if not run.signal_number:
        # The caller's own picture, in case the run's folder is a temporary one.
        agent = run.agent(plan.spec)
        agent._source = folder.absolute() if is_main else None
        return agent, folder if is_main else None
    if is_main and run.progress < 1:
        print(f"Stopped and saved. To go on: {_way_to_resume(folder, plan)}", file=sys.stderr)
    if run.signal_number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + run.signal_number)


def _run_in(folder: Path, plan: Plan, callback: Any) -> "Run":
    """Train as the process that writes. A run that fails at its start leaves `folder` as it was."""
    is_empty, earlier_inputs, run = not run_folder.run_files(folder), inputs.kept_in(folder), None
    replaces = plan.config.overwrite and not is_empty

    def let_go_of_the_old_run(is_cut_short: bool) -> None:
        if is_cut_short:  # as by someone who has just noticed their --overwrite
            run_folder.keep_replaced(folder, earlier_inputs)
        run_folder.discard_replaced(folder)
        run_folder.remove(inputs.kept_in(folder) - {folder / n for n in plan.copies().values()})

    try:
        plan = plan.kept_in(folder)
        if is_empty:  # from here on, even a run that is killed at once can be resumed
            plan.begin(folder)
        with _opened(folder, plan, callback) as run:
            if replaces:
                run_folder.set_aside(folder)
                plan.begin(folder)
                run.on_checkpoint = let_go_of_the_old_run
            plan.write_config(folder, run.distributed.describe())
            run.train()
        return run
    except BaseException as error:
        is_barren = is_empty and isinstance(error, Exception) and not (run and run.trainer.steps)
        if is_barren:
            run_folder.clear(folder)
        if run_folder.put_back(folder) or is_barren or (replaces and run is None):
            run_folder.remove(inputs.kept_in(folder) - earlier_inputs)
        elif run and type(error) in (FloatingPointError, OSError):
            kept = folder / storage.CHECKPOINT
            raise type(error)(f"{error}. The last good checkpoint is {kept}") from error
        raise


@contextlib.contextmanager
def _opened(folder: Path, plan: Plan, callback: Any) -> "Iterator[Run]":
    """The run on its device, with the weights that it goes on from. Nothing is written yet."""
    with cpu_threads(plan.config.threads):
        from slide_agents.devices import training_device
        from slide_agents.training.distributed import joined
        from slide_agents.training.loop import Run

        with joined(training_device(plan.config)) as distributed:
            run = Run(folder, plan, distributed, callback)
            distributed.barrier()  # every process has read what the main one may now replace
            yield run
            distributed.barrier()  # and may read what it wrote


def _check_callback(callback: Any) -> None:
    """SB3 takes a plain function only on its own, and a class nowhere."""
    is_list = isinstance(callback, list)
    for each in callback if is_list else [callback]:
        is_plain = not is_list and (each is None or callable(each))
        if isinstance(each, type) or not (is_plain or hasattr(each, "on_step")):
            raise refuse("callback", "an SB3 callback, or a list of them", each)


def _way_to_resume(folder: Path, plan: Plan) -> str:
    own = {name: getattr(plan.config, name) for name in hooks.HOOKS}
    own = {name: hooks.name_of(hook) for name, hook in own.items() if hooks.is_hook(hook)}
    if not all(map(hooks.can_import, own.values())):
        return f"train(out={str(folder)!r}, resume=True), with the same {' and '.join(own)}"
    out = f"./{folder}" if str(folder).startswith("-") else folder
    words = run_folder.command({"out": out, "resume": True, **own})
    if Path(sys.argv[0]).name == words[0] and not shutil.which(words[0]):
        words[0] = sys.argv[0]  # as under `make train`, whose venv is not on the PATH
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
