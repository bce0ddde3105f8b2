"""Checks on arguments, and on memory. Each error names the argument and what is allowed."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

_ALWAYS_FITS = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def refuse(name: str, allowed: str, value: object) -> ValueError:
    """The error for a bad argument, with a huge value cut short."""
    return ValueError(f"{name} must be {allowed}, not {reprlib.repr(value)}")


def is_whole(value: object) -> TypeGuard[int]:
    """True for Python and NumPy integers. A bool is nearly always a slip, so it is not one."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def is_many(value: Any) -> bool:
    """True for a list, an array, a generator and the like. Text and dicts only look like one."""
    lookalike = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not lookalike


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    if not is_whole(value) or value < low or (high is not None and value > high):
        span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise refuse(name, f"a whole number {span}", value)
    return int(value)


def real_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not is_real or not low <= value <= min(high, 1e30):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise refuse(name, f"a finite number {span}", value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, "True or False", value)
    return bool(value)


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise refuse(name, "one of " + ", ".join(map(repr, choices)), value)
    return value


def whole_pair(value: object) -> tuple[int, int] | None:
    """`n` as `(n, n)`, a pair of whole numbers as a tuple, and anything else as None."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if is_whole(value):
        return int(value), int(value)
    if isinstance(value, tuple | list) and len(value) == 2 and all(map(is_whole, value)):
        return int(value[0]), int(value[1])
    return None


def free_memory() -> int:
    """The bytes that this process can still take."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for path in _CONTAINER_LIMITS:  # psutil sees the host, not the container
        try:
            free = min(free, int(Path(path).read_bytes()) - psutil.Process().memory_info().rss)
        except (OSError, ValueError):
            continue
    return free


def require_memory(name: str, count: int, bytes_each: int, free: int | None = None) -> None:
    """Raise `ValueError` if `count` things do not fit. `name` is the argument that counts them.

    `free` stands in for this machine's free memory, for a GPU.
    """
    needed = count * bytes_each
    if needed <= _ALWAYS_FITS:
        return
    free = free_memory() if free is None else free
    if needed > free:
        raise ValueError(
            f"{name}={count:,} needs about {needed >> 20:,} MiB of memory and {free >> 20:,} MiB "
            f"is free: the limit here is {max(free, 0) // bytes_each:,}"
        )
