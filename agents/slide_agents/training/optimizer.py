"""Muon for the hidden layers, RMSprop by rows for a feature table, and Adam for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from slide_agents.files.storage import prefixed, under
from slide_agents.networks.table import Table

_MOMENTUM = 0.95
_WIDEST_HEAD = 8
_QUINTIC = (3.4445, -4.775, 2.0315)
_DECAY, _TINY = 0.99, 1e-10
# Times Adam's rate. A board's many rows move together, and much more makes the values diverge.
_ROW_RATE = 0.3


class Optimizer:
    """The optimizers, with their rates in tensors so that a CUDA graph sees them change.

    `torch.optim.Muon` cannot be captured in a graph, takes one matrix at a time, and always works
    in bf16, which most CPUs emulate slowly. So Muon is written out here, and tested against it.
    """

    def __init__(
        self,
        network: nn.Module,
        use_muon: bool,
        weight_decay: float,
        is_alone: bool = True,
        bf16: bool = False,
    ) -> None:
        """Only a process that `is_alone` can keep a table's gradient sparse."""
        self.parameters = [p for p in network.parameters() if p.is_floating_point()]
        device, hidden = self.parameters[0].device, _hidden_weights(network)
        matrices = [p for p in self.parameters if p in hidden]
        self._tables = [RowOptimizer(m) for m in network.modules() if isinstance(m, Table)]
        self._sparse = self._tables if is_alone else []
        taken = hidden | {each.table.weight for each in self._tables}
        rest = [p for p in self.parameters if p not in taken]
        self.has_hidden_layers, self._decay = bool(matrices), weight_decay
        self.adam_rate, self._muon_rate = (torch.zeros((), device=device) for _ in range(2))
        self._precision = torch.bfloat16 if bf16 else torch.float32

        groups = [{"params": rest, "weight_decay": 0.0}]
        if matrices and not use_muon:
            groups.append({"params": matrices, "weight_decay": weight_decay})
        self.adam = torch.optim.AdamW(
            groups, self.adam_rate, (0.9, 0.99), fused=True, capturable=device.type == "cuda"
        )
        # Steps outside a graph are meant: the warm-up, and runs that cannot be captured.
        vars(self.adam)["_warned_capturable_if_run_uncaptured"] = True
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices if use_muon else []:
            by_shape[matrix.shape].append(matrix)
        self._stacks = list(by_shape.values())
        self._momenta = [torch.zeros(len(s), *s[0].shape, device=device) for s in self._stacks]

    def set_rates(self, adam_rate: float, muon_rate: float) -> None:
        self.adam_rate.fill_(adam_rate)
        self._muon_rate.fill_(muon_rate)

    def backward(self, loss: Tensor) -> None:
        """Replace the gradients by those of `loss`."""
        for parameter in self.parameters:
            parameter.grad = None
        for each in self._sparse:
            each.table.touched = each.touched = []
        try:
            loss.backward()
        finally:
            for each in self._sparse:
                each.table.touched = None

    def gradients(self) -> list[Tensor]:
        """One for each parameter that is not frozen, even if this pass left it unused."""
        by_rows = {each.table.weight for each in self._sparse if each.touched}
        for parameter in self.parameters:
            if parameter.grad is not None:
                parameter.grad = parameter.grad.to_dense()
            elif parameter.requires_grad and parameter not in by_rows:
                parameter.grad = torch.zeros_like(parameter)
        rows = [gradient for each in self._sparse for _, gradient in each.touched]
        return [p.grad for p in self.parameters if p.grad is not None] + rows

    def clip(self, max_norm: float) -> None:
        """`clip_grad_norm_`, which cannot see a table's rows."""
        norm = nn.utils.get_total_norm(gradients := self.gradients(), foreach=True)
        scale = (max_norm / (norm + 1e-6)).clamp(max=1.0)
        for gradient in gradients:
            gradient.mul_(scale)

    @torch.no_grad()
    def step(self) -> None:
        self.adam.step()
        for each in self._tables:
            each.step(self.adam_rate)
        for matrices, momentum in zip(self._stacks, self._momenta, strict=True):
            gradient = torch.stack(
                [torch.zeros_like(m) if m.grad is None else m.grad for m in matrices]
            )
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            flat = gradient.lerp_(momentum, _MOMENTUM).flatten(2)  # a kernel is a matrix too
            update = _orthogonal(flat.to(self._precision)).reshape(gradient.shape)
            rows, cols = flat.shape[1:]
            change = torch.stack(matrices).mul_(self._decay)
            change.add_(update, alpha=max(1, rows / cols) ** 0.5).mul_(self._muon_rate)
            for matrix, own in zip(matrices, change, strict=True):
                if matrix.grad is not None:
                    matrix.sub_(own)

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)}
        state |= {f"rows.{index}": each.averages for index, each in enumerate(self._tables)}
        for index, own in self.adam.state_dict()["state"].items():
            state |= prefixed(f"adam.{index}", own)
        return state

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for index, momentum in enumerate(self._momenta):
            momentum.copy_(state[f"muon.{index}"])
        for index, each in enumerate(self._tables):
            each.averages.copy_(state[f"rows.{index}"])
        parameters = [p for group in self.adam.param_groups for p in group["params"]]
        for index, parameter in enumerate(parameters):
            if own := under(f"adam.{index}", state):
                # Copied into tensors of the right shape, since the fused step checks nothing.
                self.adam.state[parameter] = {
                    "step": parameter.new_zeros(()).copy_(own["step"]),
                    "exp_avg": torch.zeros_like(parameter).copy_(own["exp_avg"]),
                    "exp_avg_sq": torch.zeros_like(parameter).copy_(own["exp_avg_sq"]),
                }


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
            weight.addcmul_(weight.grad, (-_ROW_RATE * rate / scales)[:, None])
        for rows, gradients in self.touched:
            from slide_agents.networks import kernels

            own = weight.detach().numpy(), self.averages.numpy()
            numbers = _ROW_RATE * float(rate), _DECAY, _TINY
            kernels.step_rows(*own, rows.numpy(), gradients.numpy(), *numbers)


def _hidden_weights(network: nn.Module) -> set[Tensor]:
    """The matrices in `network.blocks`. With no such part, all layers' but the narrow heads'."""
    if isinstance(blocks := getattr(network, "blocks", None), nn.Module):
        return {weight for weight in blocks.parameters() if weight.ndim > 1}
    layers = (each for each in network.modules() if isinstance(each, nn.Linear | nn.Conv2d))
    return {layer.weight for layer in layers if len(layer.weight) > _WIDEST_HEAD}


def _orthogonal(stack: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    tall = stack.shape[1] > stack.shape[2]
    x = stack.mT if tall else stack
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    a, b, c = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x
