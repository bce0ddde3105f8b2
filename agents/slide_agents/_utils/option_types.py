"""The kinds of value that an option of `train` can take.

An option is a field of a dataclass. Its annotation gives its kind, and its docstring is its help.
"""

import json
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, get_args

import numpy as np

from slide_agents._utils import hooks
from slide_env import Board
from slide_env._utils.checks import flag, is_many, one_of, real_number, refuse, whole_number
from slide_env.arrays import as_list
from slide_env.env.starts import as_depth
from slide_env.notation import one_line
from slide_env.rules import parse_range, parse_shape

_MOST_SIZES = 256


class Kind(NamedTuple):
    metavar: str
    """What stands for the value in the command's help."""
    check: Callable[[str, Any], Any]
    """Takes the option's name and value. Returns the value in a form that a run can store."""


def count(low: int, high: int | None = None) -> Kind:
    def check(name: str, value: Any) -> int:
        is_round = isinstance(value, float) and value.is_integer()  # such as 1e6
        return whole_number(name, int(value) if is_round else value, low, high)

    return Kind("INT", check)


def real(low: float, high: float = math.inf) -> Kind:
    return Kind("FLOAT", partial(real_number, low=low, high=high))


def choice(*choices: str) -> Kind:
    return Kind("|".join(choices), partial(one_of, choices=choices))


def hook_or(choices: Sequence[str | bool]) -> Kind:
    """One of `choices`, or the user's own code."""

    def check(name: str, value: Any) -> Any:
        if callable(value) or (isinstance(value, str) and hooks.IMPORTABLE.fullmatch(value)):
            return value
        if isinstance(value, str | bool) and value in choices:
            return value
        listed = ", ".join(map(repr, choices))
        raise refuse(name, f"one of {listed}, or your own: a callable or module:name", value)

    return Kind("|".join([*map(str, choices), "MODULE:NAME"]), check)


def text(metavar: str) -> Kind:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise refuse(name, "a name or a path", value)
        return str(os.fspath(value))

    return Kind(metavar, check)


def _sizes(name: str, value: Any) -> tuple[tuple[int, int], ...]:
    sizes = value.replace(",", " ").split() if isinstance(value, str) else value
    if not (is_many(sizes) and (sizes := list(islice(sizes, _MOST_SIZES + 1)))):
        raise refuse(name, "a list of sizes, such as 4, 5 and 3x5", value)
    if len(sizes) > _MOST_SIZES:
        raise ValueError(f"{name} lists more than {_MOST_SIZES} sizes, which is the limit")
    try:
        return tuple(map(parse_shape, sizes))
    except ValueError as error:
        raise ValueError(f"{name}: each {error}") from None


def _goal(name: str, value: Any) -> str:
    """The goal as text. The env checks it, once the size is known."""
    if isinstance(value, str | Board):
        return value if isinstance(value, str) else one_line(value)
    try:
        return json.dumps(np.asarray(value).tolist())
    except (TypeError, ValueError):
        raise refuse(name, "a goal's name, or a board", value) from None


def _frame(name: str, value: Any) -> int | tuple[int, ...]:
    if isinstance(value, str) and re.fullmatch(r"\d{1,9}(x\d{1,9})?", value):
        value = [int(side) for side in value.split("x")] if "x" in value else int(value)
    if isinstance(value, tuple | list):
        return tuple(whole_number(name, side, 1) for side in value)
    return whole_number(name, value, 1)


def _device(name: str, value: object) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,9})?", str(value)):
        raise refuse(name, "'auto', 'cpu', 'cuda' or 'cuda:N'", value)
    return str(value)


def _boards(name: str, value: Any) -> Any:
    """A run reads its boards more than once, so an iterator becomes a list."""
    if isinstance(value, Iterator):
        return as_list(value, name)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


SWITCH = Kind("", flag)
SIZE = Kind("N|RxC", lambda name, value: parse_shape(value))
SIZES = Kind("N|RxC ...", _sizes)
DEPTH = Kind(
    "N|LOW-HIGH|uniform", lambda name, value: as_depth(parse_range(name, value, "uniform"))
)
GOAL = Kind("NAME|BOARD", _goal)
FRAME = Kind("N|HxW", _frame)
DEVICE = Kind("auto|cpu|cuda[:N]", _device)
BOARDS = Kind("FILE", _boards)
_BY_TYPE = {bool: SWITCH, int: count(1), float: real(0), str: text("NAME")}


def kind_of(annotation: Any) -> Kind:
    """The kind that `Annotated` gives, or else the usual one for the type."""
    parts = get_args(annotation) or [annotation]
    return parts[-1] if isinstance(parts[-1], Kind) else _BY_TYPE[parts[0]]
