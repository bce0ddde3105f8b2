"""Telling the user things, with each option spelled as they wrote it: a keyword or a flag."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar

_AS_FLAGS = ContextVar("as_flags", default=False)


def flag_of(option: str) -> str:
    return "--" + option.rstrip("_").replace("_", "-")


def is_command_line() -> bool:
    return _AS_FLAGS.get()


def spell(option: str) -> str:
    return flag_of(option) if _AS_FLAGS.get() else option


def spell_setting(option: str, value: object) -> str:
    """`seed=3` or `--seed 3`."""
    return " ".join(words_of(option, value)) if _AS_FLAGS.get() else f"{option}={value!r}"


def words_of(option: str, value: object) -> list[str]:
    """The command-line arguments that give an option this value."""
    if isinstance(value, bool) or value is None:
        return [flag_of(option if value else f"no_{option}")]
    if option == "sizes" and isinstance(value, tuple | list):
        return [flag_of(option), *(f"{rows}x{cols}" for rows, cols in value)]
    if isinstance(value, tuple | list):
        value = ("-" if option == "scramble_depth" else "x").join(map(str, value))
    return [flag_of(option), str(value)]


@contextlib.contextmanager
def spelling(as_flags: bool) -> Iterator[None]:
    token = _AS_FLAGS.set(as_flags)
    try:
        yield
    finally:
        _AS_FLAGS.reset(token)


def notice(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)
