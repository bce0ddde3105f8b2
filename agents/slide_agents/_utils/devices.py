"""Choosing a device, and what fits on it."""

import os
import shutil
import warnings

import torch

from slide_agents._utils.messages import notice, spell
from slide_agents._utils.option_types import DEVICE
from slide_env._utils.checks import require_memory

# PyPI's torch for Windows is such a build. NVIDIA's driver installs nvidia-smi on every system.
_CPU_BUILD = (
    "this computer has an NVIDIA driver, but torch is the CPU build. "
    "Install a CUDA build from https://pytorch.org/get-started/locally/"
)


def as_device(name: object) -> torch.device:
    """`"cpu"`, `"cuda"`, `"cuda:1"`, or `"auto"` for a GPU where there is one that works."""
    text = DEVICE.check(spell("device"), name)
    if text == "cpu":
        return torch.device("cpu")
    index, count = int(text.partition(":")[2] or 0), torch.cuda.device_count()
    if not count and torch.version.cuda is None and shutil.which("nvidia-smi"):
        cause: str | None = _CPU_BUILD
    elif text == "auto" and not (count or torch.cuda.is_available()):
        return torch.device("cpu")
    elif text != "auto" and index >= count:
        raise ValueError(f"{spell('device')} {text!r} is not here: torch sees {count} CUDA GPUs")
    else:
        cause = _why_unusable(index or local_rank() % max(count, 1))
    if cause is None:
        return torch.device("cuda" if text == "auto" else text)
    if text != "auto":
        raise ValueError(f"{spell('device')} {text!r} cannot be used by this torch: {cause}")
    notice(f"using the CPU, since this torch cannot use the GPU: {cause}")
    return torch.device("cpu")


def count_cards(name: str) -> int:
    device = as_device(name)
    return 0 if device.type == "cpu" else torch.cuda.device_count() if device.index is None else 1


def has_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 in hardware. Any other emulates it slowly."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def require_room(device: torch.device, name: str, count: int, bytes_each: int) -> None:
    """Raise `ValueError` unless `count` things fit in the device's memory."""
    free = None
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        free = torch.cuda.mem_get_info(device)[0] + spare
    require_memory(name, count, bytes_each, free)


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", "0"))


def _why_unusable(index: int) -> str | None:
    """Try the card, since torch also counts cards and drivers that it does not support."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=f"cuda:{index}").add_(1).item()
    except Exception as error:  # its type depends on the build and the driver
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None
