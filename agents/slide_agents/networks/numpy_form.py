"""A module's own code, run on NumPy arrays that share its weights.

On a few boards nearly all the time goes into calling each operation, and NumPy's calls cost a
fraction of torch's.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn

from slide_agents.networks.ops import Portable, product


class NumpyForm:
    """Training changes weights in place, which the arrays share. Other changes make a new form."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module
        self._make()

    def current(self) -> Any:
        """The form of the module as it is now, or None if only torch can run it."""
        if self._parts != self._parts_then or self._addresses() != self._addresses_then:
            self._make()
        return self._form

    def _addresses(self) -> list[int]:
        return [w.data_ptr() for own in self._weights for w in own.values() if w is not None]

    def _make(self) -> None:
        modules = list(self._module.modules())
        hooks = [each for one in modules for each in (one._forward_hooks, one._forward_pre_hooks)]
        can_run = all(type(one) in _LAYERS or isinstance(one, Portable) for one in modules)
        is_plain = all(w.is_cpu and w.dtype == torch.float32 for w in self._module.parameters())
        self._form = _form_of(self._module) if can_run and is_plain and not any(hooks) else None
        self._parts: list[Any] = [*hooks, *(one._modules for one in modules)]
        self._weights = [one._parameters for one in modules if one._parameters]
        self._parts_then = [each.copy() for each in self._parts]
        self._addresses_then = self._addresses()


def _form_of(module: Any) -> Any:
    """An object with the module's methods, whose tensors are arrays and whose parts are forms."""
    tensors = module._parameters | module._buffers
    own = {name: None if one is None else one.detach().numpy() for name, one in tensors.items()}
    own |= {name: _form_of(part) for name, part in module.named_children()}
    if type(module) in _LAYERS:
        return _LAYERS[type(module)](module, **own)
    form = _plain_class(module.__class__)()
    vars(form).update(vars(module), **own)
    return form


@cache
def _plain_class(kind: Any) -> Any:
    """A class with these methods, and none of `nn.Module`'s slow ways of calling and looking up."""
    methods: dict[str, Any] = {}
    for base in reversed(kind.mro()):
        methods |= {} if base in nn.Module.mro() else vars(base)
    return type(
        kind.__name__, (), methods | {"__init__": object.__init__, "__call__": kind.forward}
    )


def _linear(_: nn.Linear, weight: Any, bias: Any) -> Any:
    turned = weight.T
    return (lambda x: product(x, turned)) if bias is None else (lambda x: product(x, turned) + bias)


def _layer_norm(norm: nn.LayerNorm, weight: Any, bias: Any) -> Any:
    [width], tiny = norm.normalized_shape, np.array(norm.eps, np.float32)
    mean = np.full((width, 1), 1 / width, np.float32)

    def normalized(x: Any) -> Any:
        x = x - x.dot(mean)
        x = x / np.sqrt((x * x).dot(mean) + tiny)
        return x if weight is None else x * weight + (0 if bias is None else bias)

    return normalized


def _sequence(sequence: nn.Sequential, **_: Any) -> Any:
    parts = list(map(_form_of, sequence))

    def in_turn(x: Any) -> Any:
        for part in parts:
            x = part(x)
        return x

    return in_turn


_LAYERS: dict[type, Callable[..., Any]] = {
    nn.Linear: _linear,
    nn.LayerNorm: _layer_norm,
    nn.Sequential: _sequence,
    nn.Identity: lambda _: np.asarray,
}
