"""The processes that train together under `torchrun`. A lone process is a world of one."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from importlib import import_module

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from slide_agents._utils.devices import as_device, local_rank
from slide_agents._utils.messages import spell
from slide_agents.settings.config import TrainConfig, wants_gpu


class Distributed:
    def __init__(self, device: torch.device, rank: int = 0, world_size: int = 1) -> None:
        self.device, self.rank, self.world_size = device, rank, world_size
        self.is_main = rank == 0

    @property
    def name(self) -> str:
        cpu = f"the CPU (threads: {torch.get_num_threads()})"
        each = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else cpu
        return each if self.world_size == 1 else f"{each}, in each of {self.world_size} processes"

    def barrier(self) -> None:
        self.all_reduce([0])

    def all_reduce(self, values: Sequence[float]) -> list[float]:
        """Each of `values`, summed over the processes."""
        if self.world_size == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(tensor)
        return tensor.tolist()

    def all_reduce_mean_(self, tensors: Sequence[Tensor]) -> None:
        """Replace each of `tensors` by its mean over the processes, in one exchange."""
        if self.world_size == 1:
            return
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        means = (flat / self.world_size).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))

    def all_gather(self, tensor: Tensor) -> Tensor:
        """Every process's `tensor`, stacked by rank."""
        if self.world_size == 1:
            return tensor[None]
        tensor = tensor.to(self.device)
        parts = [torch.empty_like(tensor) for _ in range(self.world_size)]
        dist.all_gather(parts, tensor)
        return torch.stack(parts)


@contextlib.contextmanager
def joined(config: TrainConfig) -> Iterator[Distributed]:
    """This process's place among those that `torchrun` started, with its GPU made current."""
    device, world_size = training_device(config), int(os.environ.get("WORLD_SIZE", "1"))
    with contextlib.ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        if world_size > 1 and not dist.is_initialized():
            # torch loads this later anyway, and its default arguments would then keep the group
            # alive. The group's threads could then abort the process as it exits.
            import_module("torch.distributed.nn")
            use_nccl = device.type == "cuda" and dist.is_nccl_available()
            dist.init_process_group("nccl" if use_nccl else "gloo")
            stack.callback(dist.destroy_process_group)
        yield Distributed(device, dist.get_rank() if world_size > 1 else 0, world_size)


def training_device(config: TrainConfig) -> torch.device:
    """This process's device. Under torchrun, each process on a machine has a GPU to itself."""
    device = as_device(config.device if wants_gpu(config) else "cpu")
    if device.type == "cpu":
        return device
    rank = local_rank()
    if device.index in (None, 0, rank):
        if rank >= torch.cuda.device_count():
            raise ValueError(f"there are more processes than GPUs ({torch.cuda.device_count()})")
        return torch.device("cuda", rank)
    if int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > 1:
        raise ValueError(
            f"{spell('device')} {config.device!r} would put every process on one GPU. "
            "Give 'cuda', and choose the cards with CUDA_VISIBLE_DEVICES"
        )
    return device


def spread_seed(seed: int, *key: int) -> list[int]:
    """Two seeds for each `key`, unrelated to those of any other key or seed."""
    words = np.random.SeedSequence(seed, spawn_key=key).generate_state(2, np.uint64)
    return [int(word) >> 1 for word in words]
