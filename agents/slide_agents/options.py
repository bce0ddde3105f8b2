"""The kinds of value that an option can take. Each checks a value, and gives its plain form."""

import contextlib
import json
import math
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slide_agents import hooks
from slide_env import Board
from slide_env._utils.checks import flag, one_of, real_number, refuse, whole_number
from slide_env.env.starts import as_depth
from slide_env.rules import GOALS, as_shape, parse_shape


class Kind(NamedTuple):
    metavar: str
    check: Callable[[str, Any], Any]
    """`(name, value) -> the plain value`. A `ValueError` names `name`."""


def count(low: int, high: int | None = None) -> Kind:
    def check(name: str, value: Any) -> int:
        is_round = isinstance(value, float) and value.is_integer()  # such as 1e6
        return whole_number(name, int(value) if is_round else value, low, high)

    return Kind("INT", check)


def real(low: float, high: float = math.inf) -> Kind:
    return Kind("FLOAT", partial(real_number, low=low, high=high))


def choice(choices: Sequence[str]) -> Kind:
    return Kind("|".join(choices), partial(one_of, choices=choices))


def hook_or(choices: Sequence[str]) -> Kind:
    """With no `choices`, a hook or a switch."""

    def check(name: str, value: Any) -> Any:
        if isinstance(value, str) and (value in choices or hooks.IMPORTABLE.fullmatch(value)):
            return value
        if callable(value):
            return value
        if choices or isinstance(value, str):
            ours = ", ".join(map(repr, choices or (True, False)))
            raise refuse(name, f"one of {ours}, or your own: a callable or module:name", value)
        return flag(name, value)

    return Kind("|".join([*choices, "MODULE:NAME"]), check)


def path(metavar: str) -> Kind:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise refuse(name, "a path", value)
        return str(os.fspath(value))

    return Kind(metavar, check)


def _size(name: str, value: Any) -> tuple[int, int]:
    return parse_shape(value) if isinstance(value, str) else as_shape(value)


def _depth(name: str, value: Any) -> Any:
    match = isinstance(value, str) and re.fullmatch(r"(\d{1,9})(?:[-,: ](\d{1,9}))?", value)
    return as_depth((int(match[1]), int(match[2] or match[1])) if match else value)


def _goal(name: str, value: Any) -> str:
    """As text, which `as_goal` checks once the size is known."""
    if isinstance(value, str | Board):
        return value if isinstance(value, str) else value._one_line()
    try:
        return json.dumps(np.asarray(value).tolist())
    except (TypeError, ValueError):
        raise refuse(name, "a goal's name, or a board", value) from None


def size_of(goal: str | None) -> dict[str, Any]:
    """The size that a goal gives, if it is a board that shows one."""
    with contextlib.suppress(ValueError):
        return {} if goal in (None, *GOALS) else {"size": Board.parse(goal or "").shape}
    return {}


def _frame(name: str, value: Any) -> int | tuple[int, ...]:
    if isinstance(value, str) and re.fullmatch(r"\d{1,9}(x\d{1,9})?", value):
        sides = [int(side) for side in value.split("x")]
        value = sides if len(sides) > 1 else sides[0]
    if isinstance(value, tuple | list):
        return tuple(whole_number(name, side, 1) for side in value)
    return whole_number(name, value, 1)


def _device(name: str, value: object) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,9})?", str(value)):
        raise refuse(name, "'auto', 'cpu', 'cuda' or 'cuda:N'", value)
    return str(value)


SWITCH = Kind("", flag)
SIZE = Kind("N|RxC", _size)
DEPTH = Kind("N|LOW-HIGH|uniform", _depth)
GOAL = Kind("|".join([*GOALS, "BOARD"]), _goal)
FRAME = Kind("N|HxW", _frame)
DEVICE = Kind("auto|cpu|cuda[:N]", _device)
BOARDS = Kind("FILE", lambda name, value: value)  # checked once the size is known
