"""A first layer that is a sum of a table's rows, with a gradient only for the rows in use."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEWEST_FOR_KERNELS = 64


def can_use_kernels(batch: Tensor) -> bool:
    """They need the CPU's memory, and no tracer can follow them. Few boards need not load numba."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]
    return batch.is_cpu and not is_traced and len(batch) >= _FEWEST_FOR_KERNELS


class Table(nn.Module):
    """While `touched` is a list, backward may add `(rows, gradients)` to it in place of `grad`."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.touched: list[tuple[Tensor, Tensor]] | None = None

    def forward(self, rows: Tensor) -> Tensor:
        return sum_rows(self.weight, rows, self)


def sum_rows(weight: Tensor, rows: Tensor, table: Table | None = None) -> Tensor:
    """`weight[rows].sum(dim=1)`."""
    if torch.compiler.is_compiling():
        return weight[rows].sum(dim=1)
    if not can_use_kernels(rows):
        return functional.embedding_bag(rows, weight, mode="sum")
    summed: Tensor = _SumRows.apply(weight, rows, table)  # type: ignore[no-untyped-call]
    return summed


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, with a gradient that is itself one: torch's own is several times slower."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Tensor, table: Table | None) -> Tensor:
        ctx.rows, ctx.shape, ctx.table = rows, weight.shape, table
        return functional.embedding_bag(rows, weight.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, None]:
        from slide_agents.networks import kernels

        grouped = kernels.group_by_row(ctx.rows.int().contiguous().numpy(), ctx.shape[0])
        rows, boards, starts = map(torch.from_numpy, grouped)
        sums = functional.embedding_bag(boards, gradient.contiguous(), starts, mode="sum")
        if ctx.table is None or ctx.table.touched is None:
            return sums.new_zeros(ctx.shape).index_copy_(0, rows, sums), None, None
        ctx.table.touched.append((rows, sums))
        return None, None, None
