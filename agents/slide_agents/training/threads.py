"""torch's CPU threads, set up so that two runs can share a machine.

On Linux they are GNU OpenMP's, which wait for one another by spinning for milliseconds. When
another run has taken the core of the thread that is waited for, that slows both tenfold.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_SPINS = "1000"  # enough for the gap between two operators. More starves a second run.


@contextlib.contextmanager
def cpu_threads(count: int | None) -> Iterator[None]:
    """Load torch, and use `count` threads for a while. More than a few slow these small batches."""
    spins_long = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if spins_long and "torch" not in sys.modules:  # it is read only as torch loads
        os.environ["GOMP_SPINCOUNT"], spins_long = _SPINS, False
    import torch

    before, done = torch.get_num_threads(), threading.Event()
    torch.set_num_threads(count := count or min(before, 4))

    def hold_idle_threads() -> None:
        torch.ones(count << 16)
        done.wait()

    # OpenMP also stops spinning while it has more threads than there are cores.
    if spins_long and sys.platform == "linux" and count > 1:
        cores = len(os.sched_getaffinity(0))
        for _ in range((cores - 1) // (count - 1) * (cores < 2 * count)):
            threading.Thread(target=hold_idle_threads, daemon=True).start()
    # Once glibc has seen a block this large freed, it stops handing each batch's memory back
    # to the system, and the page faults that follow cost a third of the time.
    torch.empty(31 << 20, dtype=torch.uint8)
    try:
        yield
    finally:
        done.set()
        torch.set_num_threads(before)
