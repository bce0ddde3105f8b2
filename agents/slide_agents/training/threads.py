"""torch's CPU threads, set up so that two runs can share a machine.

On Linux they are GNU OpenMP's, which wait for one another by spinning for milliseconds. When
another run has taken the core of the thread that is waited for, that slows both tenfold.
"""

import contextlib
import os
from collections.abc import Iterator

_SPINS = "10000"  # a thirtieth of the default, which still covers the gap between two operators


@contextlib.contextmanager
def cpu_threads(count: int | None) -> Iterator[None]:
    """Load torch, and use `count` threads for a while. More than a few slow these small batches."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)  # it is read only as torch loads
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count or min(before, 4))
    # Once glibc has seen a block this large freed, it stops handing each batch's memory back
    # to the system, and the page faults that follow cost a third of the time.
    torch.empty(31 << 20, dtype=torch.uint8)
    try:
        yield
    finally:
        torch.set_num_threads(before)
