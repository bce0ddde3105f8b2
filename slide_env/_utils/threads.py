"""Spreading kernels over the cores, while the caller stays awake for Ctrl-C and the clock."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Flag = NDArray[np.uint8]
"""Ctrl-C cannot enter a kernel, so a long one returns as soon as `flag[0]` is set."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Clock:
    """The seconds that a call may still spend searching. Only `spread` uses them up."""

    left: float = math.inf


def spread(work: Callable[[Any, Flag], object], jobs: Sequence[Any], clock: Clock) -> None:
    """Call `work(job, stop)` on every core, in order, until all jobs are done or `stop` is set.

    An executor would not do: its threads are joined at exit, so a program could not end while one
    of its daemon threads was solving.
    """
    waiting, stop, deadline = iter(jobs), np.zeros(1, np.uint8), time.monotonic() + clock.left
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            for job in waiting:
                if stop[0] or time.monotonic() >= deadline:
                    return
                work(job, stop)
        except BaseException as error:
            errors.append(error)
            stop[0] = True

    threads = [threading.Thread(target=drain, daemon=True) for _ in jobs[:CORES]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(0.05)
                if time.monotonic() >= deadline:
                    stop[0] = True
    finally:
        stop[0] = True
    clock.left = deadline - time.monotonic()
    if errors:
        raise errors[0]
