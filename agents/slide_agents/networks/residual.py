"""The residual blocks and the heads that our networks share."""

from torch import Tensor, nn

from slide_agents.networks import ops


class Block(ops.Portable):
    """A residual block. Squared ReLU lets it multiply tiles' features, which shortens solutions."""

    def __init__(self, width: int, hidden: int, pre_norm: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False) if pre_norm else nn.Identity()
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        hidden = ops.relu_(self.up(self.norm(x)))
        change: Tensor = self.down(hidden * hidden)
        return x + change


class Residual(nn.Module):
    """Residual blocks and both heads, on whatever `embed` makes of the input."""

    def __init__(self, width: int, hidden: int, blocks: int, pre_norm: bool = True) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(Block(width, hidden, pre_norm) for _ in range(blocks)))
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        # Four logits, and four parts of the value: their sum is finer than one bf16 number.
        self.head = nn.Linear(width, 8)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # So that one learning rate suits every width.
        self.head_scale = min(1.0, 64 / width)

    def embed(self, inputs: Tensor, /) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads(self.blocks(self.embed(inputs)))

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        scores = ops.as_float(self.head(self.norm(features))) * self.head_scale
        return scores[:, :4], scores[:, 4:].sum(1)
