"""Refusing work that cannot fit, before any memory is taken."""

from pathlib import Path

_ALWAYS_FITS = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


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
