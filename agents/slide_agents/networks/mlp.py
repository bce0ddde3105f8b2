"""A residual MLP on the tiles. Its first layer has a row for each tile in each cell."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from slide_agents.networks._residual import Residual
from slide_env.rules import Shape


class Network(Residual):
    reads_pixels = False
    offsets: Tensor

    def __init__(self, shape: Shape, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__(width, hidden, blocks)
        self.cells = cells = shape[0] * shape[1]
        self.embedding = nn.Parameter(torch.randn(cells * cells, width) * cells**-0.5)
        self.register_buffer("offsets", torch.arange(cells) * cells, persistent=False)

    def embed(self, tiles: Tensor) -> Tensor:
        if tiles.is_cuda:
            return self.embed_by_product(tiles)
        if torch.compiler.is_exporting():
            return self.embedding[tiles + self.offsets].sum(dim=1)
        summed: Tensor = _SumRows.apply(self.embedding, tiles + self.offsets)  # type: ignore[no-untyped-call]
        return summed

    def embed_by_product(self, tiles: Tensor) -> Tensor:
        """Tensor cores multiply a one-hot matrix faster than atomics add up its gradient."""
        one_hot = tiles[:, :, None] == torch.arange(self.cells, device=tiles.device)
        spare = -len(self.embedding) % 8  # they want rows in multiples of 8
        wide = functional.pad(one_hot.flatten(1).to(self.embedding.dtype), (0, spare))
        return wide @ functional.pad(self.embedding, (0, 0, 0, spare))


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, with a gradient that is itself one: torch's own is several times slower."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.rows, ctx.count = rows, len(table)
        return functional.embedding_bag(rows, table.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        rows = ctx.rows.flatten()
        # NumPy sorts 16-bit keys by radix, and 15x15 has 50,625 rows.
        order = torch.from_numpy(rows.numpy().astype("uint16").argsort(kind="stable"))
        uses = rows.bincount(minlength=ctx.count)
        boards = torch.arange(len(gradient)).repeat_interleave(ctx.rows.shape[1])[order]
        starts = uses.cumsum(0) - uses
        return functional.embedding_bag(boards, gradient.contiguous(), starts, mode="sum"), None
