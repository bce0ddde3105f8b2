"""The processes that train together under `torchrun`. A lone process is a team of one."""

import contextlib
import os
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, distributed

from slide_agents.devices import as_device
from slide_agents.training.settings import Settings


class Team:
    def __init__(self, device: torch.device, rank: int = 0, size: int = 1) -> None:
        self.device, self.rank, self.size = device, rank, size

    def describe(self) -> str:
        on_gpu = self.device.type == "cuda"
        cpu = f"the CPU (threads: {torch.get_num_threads()})"
        each = torch.cuda.get_device_name(self.device) if on_gpu else cpu
        return each if self.size == 1 else f"{each}, in each of {self.size} processes"

    def wait(self) -> None:
        """Return once every member has come this far."""
        self.total([0])

    def total(self, values: Sequence[float]) -> list[float]:
        """Each of `values`, summed over the team."""
        if self.size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(tensor)
        return tensor.tolist()

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each of `tensors` by its mean over the team, in one exchange."""
        if self.size == 1:
            return
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        means = (flat / self.size).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))

    def gather(self, tensor: Tensor) -> Tensor:
        """Every member's `tensor`, stacked by rank."""
        if self.size == 1:
            return tensor[None]
        tensor = tensor.to(self.device)
        parts = [torch.empty_like(tensor) for _ in range(self.size)]
        distributed.all_gather(parts, tensor)
        return torch.stack(parts)


def choose_device(settings: Settings) -> torch.device:
    """`auto` is a GPU, unless the CPU would be done before the GPU's code is compiled."""
    name, steps = settings["device"] or "auto", settings["steps"]
    is_tiny = steps <= 3_000_000 if steps else settings["minutes"] <= 0.5
    is_light = settings["observation"] != "pixels" and settings["width"] <= 256
    return as_device("cpu" if name == "auto" and is_tiny and is_light else name)


@contextlib.contextmanager
def threads(count: int | None) -> Iterator[None]:
    """Use `count` CPU threads for a while. More than a few only slow these small batches."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or min(before, 4))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    """This process's place in the team that `torchrun` started, with its own GPU made current."""
    size = int(os.environ.get("WORLD_SIZE", "1"))
    with contextlib.ExitStack() as stack:
        if device.type == "cuda":
            own = int(os.environ.get("LOCAL_RANK", "0")) if device.index is None else device.index
            if own >= torch.cuda.device_count():
                raise ValueError(
                    f"there are more processes than GPUs ({torch.cuda.device_count()})"
                )
            device = torch.device("cuda", own)
            stack.enter_context(torch.cuda.device(device))
        if size > 1 and not distributed.is_initialized():
            use_nccl = device.type == "cuda" and distributed.is_nccl_available()
            distributed.init_process_group("nccl" if use_nccl else "gloo")
            stack.callback(distributed.destroy_process_group)
        yield Team(device, distributed.get_rank() if size > 1 else 0, size)
