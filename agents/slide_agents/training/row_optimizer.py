"""The optimizer of a feature table, of which each batch uses only some rows."""

import torch
from torch import Tensor

from slide_agents.networks.table import Table

_DECAY, _TINY = 0.99, 1e-10
# Times Adam's rate. A board's many rows move together, and much more makes the values diverge.
_RATE = 0.3


class RowOptimizer:
    """RMSprop with one scale a row. A row with no gradient is left alone, and so is its scale.

    The rule is the same for a dense gradient, as on CUDA and under torchrun.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.touched: list[tuple[Tensor, Tensor]] = []
        self.averages = table.weight.new_zeros(2, len(table.weight))
        """For each row: of its mean squared gradient, and of 1, which corrects the first's bias."""

    def step(self, rate: Tensor) -> None:
        weight = self.table.weight
        if weight.grad is not None:
            power = weight.grad.square().mean(dim=1)
            news = torch.stack([power, torch.ones_like(power)])
            self.averages.lerp_(news, (1 - _DECAY) * (power > 0))
            scales = (self.averages[0] / self.averages[1].clamp(min=_TINY)).sqrt() + _TINY
            weight.addcmul_(weight.grad, (-_RATE * rate / scales)[:, None])
        for rows, gradients in self.touched:
            from slide_agents.networks import kernels

            own = weight.detach().numpy(), self.averages.numpy()
            numbers = _RATE * float(rate), _DECAY, _TINY
            kernels.step_rows(*own, rows.numpy(), gradients.numpy(), *numbers)
