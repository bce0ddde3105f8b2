"""`train`: from a user's options to a finished run."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slide_agents._utils import hooks
from slide_agents._utils.messages import is_command_line
from slide_agents.runs.configure import combine, configure
from slide_agents.runs.folder import claimed, train_command
from slide_agents.settings.config import Options, TrainConfig, storable
from slide_agents.training.threads import cpu_threads
from slide_env.rules import Size

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent


def train(
    size: Size | str | None = None,
    config: TrainConfig | str | os.PathLike[str] | None = None,
    *,
    callback: Any = None,
    **options: Any,
) -> "Agent":
    """Train an agent, write its run folder, and return the agent.

    Ctrl-C saves the run and then raises `KeyboardInterrupt`. SIGTERM raises `SystemExit`.

    Args:
        size: The size of the board. It is 3, unless the run is resumed or starts `from_` an agent.
        config: A `TrainConfig`, a TOML file, or a run's `config.json`.
        callback: An SB3 callback, or a list of them.
        **options: Any field of `TrainConfig`, such as `out`, `steps` or `network`. These
            override `config`.
    """
    if isinstance(size, TrainConfig):
        raise ValueError("the first argument is the size: give a TrainConfig as config=")
    return launch(combine(config, {"size": size, **options}), callback)[0]


def launch(given: Options, callback: Any = None) -> "tuple[Agent, Path | None]":
    """Returns the agent, and its folder if this process wrote it."""
    with claimed(given) as folder:
        config = configure(given, folder.path)
        with cpu_threads(config.threads):
            # torch takes seconds to load, so a bad option is refused before this.
            from slide_agents.runs.loop import Run
            from slide_agents.training.distributed import joined

            with joined(config) as distributed:
                run = Run(config, folder, distributed, callback)
                agent = run.train()
                distributed.barrier()  # the other processes may now read the finished folder

    if not run.stop_signal:
        return agent, folder.path if distributed.is_main else None
    if distributed.is_main:
        stopped = f"Stopped and saved. To go on: {way_to_resume(folder.path, config)}"
        print(stopped if run.progress < 1 else f"Finished in {folder.path}", file=sys.stderr)
    raise (
        KeyboardInterrupt if run.stop_signal == signal.SIGINT else SystemExit(128 + run.stop_signal)
    )


def way_to_resume(folder: Path, config: TrainConfig) -> str:
    own = hooks.among(storable(vars(config)))
    if not is_command_line():
        named = [name for name in own if hooks.is_found_by_name(getattr(config, name))]
        more = "".join(f", {name}={own[name]!r}" for name in named)
        call = f"import slide_agents; slide_agents.train(out={str(folder)!r}, resume=True{more})"
        rest = " and ".join(name for name in own if name not in named)
        return f"{call}  # and pass the same {rest}" if rest else call
    out = f"./{folder}" if str(folder).startswith("-") else folder
    words = train_command({"out": out, "resume": True, **own})
    if Path(sys.argv[0]).name == words[0] and not shutil.which(words[0]):
        words[0] = sys.argv[0]  # as under `make train`, whose venv is not on the PATH
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
