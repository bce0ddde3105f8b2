"""Naming a device, and what fits on it."""

import torch

from slide_env._utils.checks import refuse
from slide_env._utils.limits import require_memory


def as_device(name: object) -> torch.device:
    """`"cpu"`, `"cuda"`, `"cuda:1"`, or `"auto"` for a GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = str(name).partition(":")
    if str(name) != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise refuse("device", "'auto', 'cpu', 'cuda' or 'cuda:N'", name)
    if kind == "cuda" and int(index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"device {str(name)!r} is not here: torch sees {count} CUDA GPUs")
    return torch.device(str(name))


def require_room(device: torch.device, name: str, count: int, bytes_each: int) -> None:
    free = None
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + spare
    require_memory(name, count, bytes_each, free)
