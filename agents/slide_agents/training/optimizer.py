"""Muon for the blocks' matrices, and Adam for the rest."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from slide_agents.storage import prefixed, under
from slide_agents.training.cuda import has_bf16

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)


class Optimizer:
    """Both optimizers, with their rates in tensors so that a CUDA graph sees them change.

    `torch.optim.Muon` cannot be captured in a graph, takes one matrix at a time, and always works
    in bf16, which most CPUs emulate slowly. So Muon is written out here, and tested against it.
    """

    def __init__(self, network: nn.Module, adam_rate: float, muon_rate: float, decay: float):
        named = dict(network.named_parameters())
        device = next(iter(named.values())).device
        matrices = [p for name, p in named.items() if name.startswith("blocks") and p.ndim == 2]
        rest = [p for p in named.values() if all(p is not matrix for matrix in matrices)]
        self._first_rates, self._decay = (adam_rate, muon_rate), decay
        self._adam_rate = torch.tensor(adam_rate, device=device)
        self._muon_rate = torch.tensor(muon_rate, device=device)
        self._precision = torch.bfloat16 if has_bf16(device) else torch.float32

        groups = [{"params": rest, "weight_decay": 0.0}]
        if matrices and not muon_rate:
            groups.append({"params": matrices, "weight_decay": decay})
        self._adam = torch.optim.AdamW(
            groups, self._adam_rate, (0.9, 0.99), fused=True, capturable=device.type == "cuda"
        )
        # Steps outside a graph are meant: the warm-up, and runs that cannot be captured.
        vars(self._adam)["_warned_capturable_if_run_uncaptured"] = True
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices if muon_rate else []:
            by_shape[matrix.shape].append(matrix)
        self._stacks = list(by_shape.values())
        self._momenta = [torch.zeros(len(s), *s[0].shape, device=device) for s in self._stacks]

    def scale_rates(self, share: float) -> None:
        self._adam_rate.fill_(self._first_rates[0] * share)
        self._muon_rate.fill_(self._first_rates[1] * share)

    @torch.no_grad()
    def step(self) -> None:
        self._adam.step()
        for matrices, momentum in zip(self._stacks, self._momenta, strict=True):
            gradient = torch.stack([m.grad for m in matrices if m.grad is not None])
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonal(gradient.lerp_(momentum, _MOMENTUM).to(self._precision))
            rows, cols = matrices[0].shape
            change = torch.stack(matrices).mul_(self._decay)
            change.add_(update, alpha=max(1, rows / cols) ** 0.5).mul_(self._muon_rate)
            torch._foreach_sub_(matrices, change.unbind())

    def state(self) -> dict[str, Tensor]:
        state = {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)}
        for index, own in self._adam.state_dict()["state"].items():
            state |= prefixed(f"adam.{index}", own)
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for index, momentum in enumerate(self._momenta):
            momentum.copy_(state[f"muon.{index}"])
        parameters = [p for group in self._adam.param_groups for p in group["params"]]
        for index, parameter in enumerate(parameters):
            if own := under(f"adam.{index}", state):
                # Copied into tensors of the right shape, since the fused step checks nothing.
                self._adam.state[parameter] = {
                    "step": parameter.new_zeros(()).copy_(own["step"]),
                    "exp_avg": torch.zeros_like(parameter).copy_(own["exp_avg"]),
                    "exp_avg_sq": torch.zeros_like(parameter).copy_(own["exp_avg_sq"]),
                }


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
