"""One small layer that reads each cell's patch of the frame, then residual blocks.

It knows where the cells are, and reads about 7x7 pixels of each. That is enough to tell tiles
apart, at a small share of what convolutions cost.
"""

from torch import Tensor, nn

from slide_agents.networks.residual import Residual
from slide_env.goals import Goal

_SAMPLES, _FEATURES = 7, 32  # the fewest pixels along a patch's side, and the outputs for a patch


class Network(Residual):
    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        super().__init__(width, hidden, blocks)
        self.shape = rows, cols = goal.shape
        self.down, high = _sampled(frame[0], rows)
        self.across, wide = _sampled(frame[1], cols)
        self.patch = nn.Linear(high * wide * 3, _FEATURES)
        self.project = nn.Linear(rows * cols * _FEATURES, width)

    def embed(self, pixels: Tensor) -> Tensor:
        (rows, cols), (inner_y, read_y), (inner_x, read_x) = self.shape, self.down, self.across
        grid = pixels[:, inner_y, inner_x].unflatten(2, (cols, -1)).unflatten(1, (rows, -1))
        x = grid[:, :, read_y, :, read_x].transpose(2, 3).flatten(3).flatten(1, 2).float()
        x = (x - x.mean(dim=1, keepdim=True)) / 64
        embedded: Tensor = self.project(self.patch(x).relu().flatten(1))
        return embedded


def _sampled(side: int, cells: int) -> tuple[tuple[slice, slice], int]:
    """Along one axis: the frame less its border, the pixels to read in a cell, and their number."""
    cell, border = divmod(side, cells)
    stride = max(1, cell // _SAMPLES)
    read = slice(stride // 2, cell, stride)
    return (slice(border // 2, border // 2 + cell * cells), read), len(range(cell)[read])
