"""Spreading kernels over the cores, while the caller stays awake for Ctrl-C and the clock."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

_Job = TypeVar("_Job")
_WAKE_SECONDS = 0.05


class Stop:
    """Tells searches to end. Ctrl-C cannot enter a kernel, so long ones poll `flag[0]`."""

    def __init__(self, deadline: float = math.inf) -> None:
        self.deadline = deadline
        self.flag = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.flag[0] = 1

    def is_set(self) -> bool:
        if time.monotonic() >= self.deadline:
            self.set()
        return bool(self.flag[0])


class Clock:
    """The seconds that a call may spend searching. It runs only while a search does."""

    def __init__(self, seconds: float) -> None:
        self.left = seconds

    @contextmanager
    def running(self) -> Iterator[Stop]:
        stop = Stop(time.monotonic() + self.left)
        yield stop
        self.left = stop.deadline - time.monotonic()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spread(work: Callable[[_Job], object], jobs: Iterable[_Job], stop: Stop) -> None:
    """Call `work` on the jobs, started in order on every core, until all are done or `stop` is set.

    An executor would not do: its threads are joined at exit, so a program could not end while one
    of its daemon threads was solving.
    """
    waiting = list(jobs)[::-1]
    errors: list[BaseException] = []

    def drain() -> None:
        while not stop.is_set():
            try:
                job = waiting.pop()
            except IndexError:
                return
            try:
                work(job)
            except BaseException as error:
                errors.append(error)
                stop.set()

    count = min(core_count(), len(waiting))
    threads = [threading.Thread(target=drain, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_WAKE_SECONDS)
                stop.is_set()  # raises the flag at the deadline
    except BaseException:
        stop.set()
        raise
    if errors:
        raise errors[0]
