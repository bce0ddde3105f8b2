"""What makes the trainer fast on CUDA. On any other device each of these does nothing."""

import gc
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar, cast

import torch
from torch import Tensor

_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_WARM_UP_CALLS = 3


def compiled(function: _Function, device: torch.device, wanted: bool) -> _Function:
    if not (wanted and device.type == "cuda" and _can_compile(device)):
        return function
    return cast(_Function, torch.compile(function, dynamic=False))


def graphed(
    function: Callable[..., _Result], device: torch.device, wanted: bool
) -> Callable[..., _Result]:
    """`function` of tensors, launched as one CUDA graph. Each call reuses the results' memory."""
    return _Graph(function) if wanted and device.type == "cuda" else function


@cache
def _can_compile(device: torch.device) -> bool:
    try:
        torch.compile(lambda x: x + 1)(torch.zeros(8, device=device))
    except Exception as error:  # no Triton, no C compiler, or a card that is too old
        warnings.warn(f"training without torch.compile, which fails here: {error}", stacklevel=2)
        return False
    return True


class _Graph(Generic[_Result]):
    def __init__(self, function: Callable[..., _Result]) -> None:
        self._function, self._calls = function, 0
        self._graph, self._stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        self._inputs: list[Tensor] = []

    def __call__(self, *inputs: Tensor) -> _Result:
        if not self._inputs:
            self._inputs = [tensor.clone() for tensor in inputs]
        for own, tensor in zip(self._inputs, inputs, strict=True):
            own.copy_(tensor)
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            # Real calls, on the stream of the capture, so that compiling and allocating are over.
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                result = self._function(*self._inputs)
            torch.cuda.synchronize()
            return result
        if self._calls == _WARM_UP_CALLS + 1:
            # An earlier trainer's graphs would spoil the capture if they were freed during it.
            gc.collect()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._result = self._function(*self._inputs)
        self._graph.replay()
        return self._result
