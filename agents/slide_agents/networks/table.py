"""A first layer that is a sum of a table's rows, with a gradient only for the rows in use."""

import sys
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from slide_agents.networks.ops import Portable

_FEWEST_FOR_KERNELS = 64
_WORTH_LOADING = 4_000_000  # numbers. Numba takes a second to load, and saves little on fewer
_numbers_seen = 0


def can_use_kernels(batch: Any) -> bool:
    """They need the CPU's memory, and no tracer can follow them. Their results are torch's."""
    global _numbers_seen
    if type(batch) is np.ndarray or torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        return False
    if not batch.is_cpu or len(batch) < _FEWEST_FOR_KERNELS:
        return False
    _numbers_seen += batch.numel()
    return torch.is_grad_enabled() or "numba" in sys.modules or _numbers_seen > _WORTH_LOADING


def by_kernel(kernel: Any, *arguments: Any) -> Any:
    """Call a kernel on tensors, and give its array or arrays as tensors."""
    arrays = (a.detach().contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments)
    found = kernel(*arrays)
    return [*map(torch.from_numpy, found)] if isinstance(found, tuple) else torch.from_numpy(found)


class Table(Portable):
    """While `touched` is a list, backward may add `(rows, gradients)` to it in place of `grad`."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.touched: list[tuple[Tensor, Tensor]] | None = None

    def forward(self, rows: Tensor) -> Any:
        return sum_rows(self.weight, rows, self)


def sum_rows(weight: Any, rows: Any, table: Table | None = None) -> Any:
    """`weight[rows].sum(dim=1)`."""
    if type(rows) is np.ndarray:
        return _ones(rows.shape[1]) @ weight.take(rows, 0)
    if torch.compiler.is_compiling():
        return weight[rows].sum(dim=1)
    if not (torch.is_grad_enabled() and can_use_kernels(rows)):
        return functional.embedding_bag(rows, weight, mode="sum")
    return _SumRows.apply(weight, rows, table)  # type: ignore[no-untyped-call]


@cache
def _ones(count: int) -> Any:
    return np.ones(count, np.float32)


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, with a gradient that is itself one: torch's own is several times slower."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Tensor, table: Table | None) -> Tensor:
        ctx.rows, ctx.shape, ctx.table = rows, weight.shape, table
        return functional.embedding_bag(rows, weight.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        from slide_agents.networks import kernels

        rows, boards, starts = by_kernel(kernels.group_by_row, ctx.rows.int(), ctx.shape[0])
        sums = functional.embedding_bag(boards, gradient.contiguous(), starts, mode="sum")
        if ctx.table is None or ctx.table.touched is None:
            return sums.new_zeros(ctx.shape).index_copy_(0, rows, sums), None, None
        ctx.table.touched.append((rows, sums))
        return None, None, None
