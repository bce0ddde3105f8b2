"""The `slide-puzzle` command. Each command is a module here, with `Options` and `run`."""

import atexit
import gc
import io
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from slide_agents._utils.messages import flag_of, spelling
from slide_agents.cli.pipes import discard, outliving_the_reader
from slide_env._utils.escaping import for_terminal

COMMANDS = {
    "train": "train an agent, by PPO or value iteration",
    "evaluate": "score agents against the optimum",
    "solve": "solve boards, optimally or with an agent",
    "boards": "write a set of boards, or prompts for a language model",
    "play": "play in a window",
    "export": "write an agent as ONNX",
    "plot": "draw runs' learning curves, with bands over their seeds",
}
_USAGE = "\n".join(
    [
        "usage: slide-puzzle COMMAND [OPTIONS]\n\ncommands:",
        *(f"  {name:10}{summary}" for name, summary in COMMANDS.items()),
        "\n`slide-puzzle COMMAND --help` lists a command's options. --version prints the version.",
    ]
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows console may lack a character
    atexit.register(gc.freeze)  # Python's last search for garbage takes half a second under torch
    with outliving_the_reader("stderr"):
        return _main(*(sys.argv[1:] if argv is None else argv))


def _main(command: str = "", *arguments: str) -> int:
    if command in ("-h", "--help"):
        print(_USAGE)
        return 0
    if command == "--version":
        print(f"slide-puzzle {import_module('slide_env').__version__}")
        return 0
    if command not in COMMANDS:
        cause = f"there is no command {command!r}" if command else "name a command"
        print(f"error: {cause}\n\n{_USAGE}", file=sys.stderr)
        return 2
    try:
        status = _run(command, list(arguments))
        print(end="", flush=True)
        return status
    except BrokenPipeError:  # the reader has what it wanted, as under `| head`
        discard(sys.stdout)
        return 0
    except (ValueError, OSError, ImportError, FloatingPointError) as error:
        if import_module("slide_agents._utils.hooks").is_from_user_code(error):
            raise  # its traceback is what they need
        lines = [*f"error: {error}".split("\n"), *getattr(error, "__notes__", [])]
        print(*map(for_terminal, lines), sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def _run(command: str, arguments: list[str]) -> int:
    import tyro

    module = import_module(f"slide_agents.cli.{command}")
    try:
        options = tyro.cli(
            module.Options,
            args=getattr(module, "prepare", list)(arguments),
            prog=f"slide-puzzle {command}",
            config=[tyro.conf.DisallowNone],
        )
    except SystemExit as stop:  # after the help, or a message about a bad option
        return int(stop.code or 0)
    try:
        with spelling(as_flags=True):
            return int(module.run(options))
    except ValueError as error:
        # The env's checks know only the keyword, and begin with it.
        named = re.match(r"(\w+)(=|: | must | needs | cannot |\[)", str(error))
        if named and flag_of(named[1]) in (
            a.partition("=")[0].replace("_", "-") for a in arguments
        ):
            error.args = (flag_of(named[1]) + str(error).removeprefix(named[1]),)
        raise
