"""The networks. Each maps a batch of inputs to `(N, 4)` move logits and `(N,)` values."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from slide_env import rules
from slide_env.rules import Shape


class Block(nn.Module):
    """A residual block. Squared ReLU lets it multiply tiles' features, which shortens solutions."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.up(self.norm(x)).relu_()
        change: Tensor = self.down(hidden * hidden)
        return x + change


class _Network(nn.Module):
    """Residual blocks and both heads, on whatever `embed` makes of the input."""

    def __init__(self, width: int, hidden: int, blocks: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(Block(width, hidden) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        # Four logits, and four parts of the value: their sum is finer than one bf16 number.
        self.head = nn.Linear(width, 8)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # So that one learning rate suits every width.
        self.head_scale = min(1.0, 64 / width)

    def embed(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.head(self.norm(self.blocks(self.embed(inputs)))).float() * self.head_scale
        return scores[:, :4], scores[:, 4:].sum(dim=1)


class TileNetwork(_Network):
    """Reads `(N, cells)` tiles: its first layer has a row for each tile in each cell.

    With `fold`, a board and its flip on the diagonal are one input: half as much to learn.
    """

    offsets: Tensor
    mirror_cells: Tensor
    mirror_names: Tensor

    def __init__(self, shape: Shape, width: int, hidden: int, blocks: int, fold: bool = False):
        super().__init__(width, hidden, blocks)
        self.fold = fold
        self.cells = cells = shape[0] * shape[1]
        self.embedding = nn.Parameter(torch.randn(cells * cells, width) * cells**-0.5)
        self.register_buffer("offsets", torch.arange(cells) * cells, persistent=False)
        tables = zip(("mirror_cells", "mirror_names"), rules.mirror_tables(shape), strict=True)
        for name, table in tables:
            self.register_buffer(name, torch.tensor(table).long(), persistent=False)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if not self.fold:
            return super().forward(inputs)
        tiles = inputs.long()
        other = self._flipped(tiles)
        flip = _comes_before(other, tiles)[:, None]
        logits, values = super().forward(torch.where(flip, other, tiles))
        return torch.where(flip, logits.roll(2, dims=1), logits), values

    def _flipped(self, tiles: Tensor) -> Tensor:
        return self.mirror_names[tiles[:, self.mirror_cells].long()]

    def both_ways(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of the answers for a square board and for its flip on the diagonal."""
        logits, values = self(tiles)
        other, other_values = self(self._flipped(tiles))
        return (logits + other.roll(2, dims=1)) / 2, (values + other_values) / 2

    def embed(self, inputs: Tensor) -> Tensor:
        tiles = inputs.long()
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


def _comes_before(tiles: Tensor, other: Tensor) -> Tensor:
    """By the blank's cell, then by the first tile that differs. Stored agents depend on it."""
    blanks = tiles.int().argmin(dim=1, keepdim=True) - other.int().argmin(dim=1, keepdim=True)
    gaps = torch.cat([blanks, tiles - other], dim=1)
    return gaps.gather(1, (gaps != 0).int().argmax(dim=1, keepdim=True))[:, 0] < 0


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


class PixelNetwork(_Network):
    """Reads `(N, height, width, 3)` pixels from 0 to 255, through SB3's usual convolutions."""

    def __init__(self, frame: tuple[int, ...], width: int, hidden: int, blocks: int) -> None:
        super().__init__(width, hidden, blocks)
        self.eyes = nn.Sequential(
            *(nn.Conv2d(3, 32, 8, stride=4), nn.ReLU()),
            *(nn.Conv2d(32, 64, 4, stride=2), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3), nn.ReLU(), nn.Flatten()),
        )
        features = self.eyes(torch.zeros(1, 3, *frame[:2])).shape[1]
        self.project = nn.Linear(features, width)

    def embed(self, inputs: Tensor) -> Tensor:
        x = inputs.permute(0, 3, 1, 2).float()
        x = (x - x.mean(dim=(2, 3), keepdim=True)) / 64
        embedded: Tensor = self.project(self.eyes(x))
        return embedded


def mask_logits(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities with the masked moves out of reach, by sb3-contrib's own constant."""
    return torch.where(masks, logits, -1e8).log_softmax(dim=1)
