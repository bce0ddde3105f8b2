"""The operations that torch and NumPy spell differently, so that a network can run on either.

Any other line of such a network means the same to both. See `numpy_form.py`.
"""

from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import nn

_ZERO = np.zeros((), np.float32)  # NumPy would convert a Python number at every call
_ONE_THREAD = 1 << 19  # multiplications
_ROLLED = np.array([2, 3, 0, 1])


class Portable(nn.Module):
    """A module whose methods also work when its weights and inputs are NumPy arrays."""


def library_of(x: Any) -> Any:
    return np if type(x) is ndarray else torch


def without_bf16(x: Any) -> Any:
    return nullcontext() if type(x) is ndarray else torch.autocast(x.device.type, enabled=False)


def as_float(x: Any) -> Any:
    return x if type(x) is ndarray else x.float()


def as_long(x: Any) -> Any:
    return x.astype(np.int64) if type(x) is ndarray else x.long()


def argmin(x: Any) -> Any:
    """The first column of each row's lowest whole number. ONNX finds it only for int32."""
    return x.argmin(1) if type(x) is ndarray else x.int().argmin(dim=1)


def relu_(x: Any) -> Any:
    return np.maximum(x, _ZERO) if type(x) is ndarray else x.relu_()


def log_softmax(x: Any) -> Any:
    return x - np.logaddexp.reduce(x, 1)[:, None] if type(x) is ndarray else x.log_softmax(dim=1)


def roll_by_two(x: Any) -> Any:
    return x.take(_ROLLED, 1) if type(x) is ndarray else x.roll(2, dims=1)


def product(x: Any, weights: Any) -> Any:
    """`x @ weights`. NumPy would share a large one among threads, whatever torch was told."""
    if type(x) is not ndarray:
        return x @ weights
    if len(x) == 1 or len(x) * weights.size < _ONE_THREAD:
        return x.dot(weights)
    return np.concatenate([product(x[: len(x) // 2], weights), product(x[len(x) // 2 :], weights)])


def rows_where(flags: Any, chosen: Any, others: Any) -> Any:
    """The rows of `chosen` where `flags` is set, and elsewhere those of `others`."""
    if type(flags) is ndarray and len(flags) == 1:
        return chosen if flags[0] else others
    return library_of(flags).where(flags[:, None] if others.ndim == 2 else flags, chosen, others)


def columns(x: Any, order: Any) -> Any:
    """`x[:, order]`."""
    return x.take(order, 1) if type(x) is ndarray else x.index_select(1, order)


def gather(x: Any, places: Any) -> Any:
    """`x[i, places[i, j]]`."""
    return x[np.arange(len(x))[:, None], places] if type(x) is ndarray else x.gather(1, places)


def pick(table: Any, x: Any) -> Any:
    """`table[j, x[i, j]]`."""
    if type(x) is ndarray:
        return table.take(x + _starts(table.shape))
    return table[torch.arange(len(table), device=x.device), x.long()]


def sum_runs(x: Any, runs: list[tuple[int, int]]) -> Any:
    """The sums of adjacent columns. Each run is `(count, span)`: so many sums of so many."""
    if type(x) is ndarray:
        return np.add.reduceat(x, _starts(*runs), 1)
    parts = zip(x.split([count * span for count, span in runs], dim=1), runs, strict=True)
    return torch.cat([part.unflatten(1, run).sum(2) for part, run in parts], dim=1)


@cache
def _starts(*runs: tuple[int, int]) -> Any:
    spans = np.concatenate([np.full(*run) for run in runs])
    return spans.cumsum() - spans
