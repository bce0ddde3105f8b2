"""A residual MLP on the `view` observation, whose weights fit every size.

Each arrow, and each small group of arrows, picks a row of one table, as in `relational`. The value
also has a plain sum of the view's counts, since it grows with the board and a normalised layer
cannot. Stored agents depend on the order of the rows.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from slide_agents.networks import ops
from slide_agents.networks.features import Array, Feature, Features, compiled
from slide_agents.networks.relational import OnFeatures
from slide_agents.networks.table import by_kernel, can_use_kernels
from slide_env._utils.jit import inline, kernel
from slide_env.env.view import ARROWS, AT_HOME, COUNTS, NOTHING, OFFSETS, SPAN, around, by_axis
from slide_env.goals import Goal

_Name = tuple[Any, ...]  # as in `ARROWS` and `COUNTS`
_SLOTS = {name: slot for slot, name in enumerate(ARROWS + COUNTS)}
_ROWS, _COLS, _UNSETTLED = _SLOTS["lines", 1, 0], _SLOTS["lines", 0, 1], _SLOTS["unsettled", 0, 0]
_ARROWS, _SYMBOLS = len(ARROWS), _UNSETTLED + 1  # the later counts pick no rows


class Network(OnFeatures):
    @property
    def features(self) -> Features:
        return _features()

    def __init__(self, goal: Goal, frame: tuple[int, ...], width: int, hidden: int, blocks: int):
        near = sum(part == "tile" for part, _, _ in ARROWS)
        super().__init__(50 * near, near, width, hidden, blocks)
        self.from_counts = nn.Parameter(torch.zeros(len(COUNTS), width))
        self.by_count = nn.Parameter(torch.zeros(len(COUNTS)))
        self.by_size = nn.Parameter(torch.zeros(2, 256))
        # Values that start too high would teach the agent to keep away from the goal.
        self.by_count.data[_UNSETTLED - _ARROWS] = -0.3

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        symbols, counts = _symbols(views), views[:, -len(COUNTS) :]
        features = self.blocks(self.embed(symbols) + ops.product(counts, 0.05 * self.from_counts))
        with ops.without_bf16(views):  # a value is too large for bf16
            xp, (logits, values) = ops.library_of(views), self.heads(features)
            sizes = xp.stack([symbols[:, _UNSETTLED], 16 * symbols[:, _ROWS] + symbols[:, _COLS]])
            sums = xp.square(counts) @ (4 * self.by_count) + ops.gather(self.by_size, sizes).sum(0)
        return logits, values + sums


def _symbols(views: Any) -> Any:
    """The arrows' codes and the first counts, as the whole numbers that the view stands for."""
    if type(views) is np.ndarray:
        return _decode(views)
    if can_use_kernels(views):
        return by_kernel(_decode, views)
    numbers = (2 * views[:, : 3 * _ARROWS + _SYMBOLS]).square().round().long()
    *ways, counts = numbers.split([_ARROWS] * 4 + [_SYMBOLS - _ARROWS], dim=1)
    return torch.cat([_code(*ways), counts], dim=1)


def _code(up: Any, down: Any, left: Any, right: Any) -> Any:
    return AT_HOME + SPAN * (down - up) + right - left + up * down * (NOTHING - AT_HOME)


_compiled_code = inline(_code)


@kernel
def _decode(views: Array) -> Array:
    symbols = np.empty((len(views), _SYMBOLS), np.int64)
    numbers = np.empty(3 * _ARROWS + _SYMBOLS, np.int32)
    up, down, left, right = numbers[: 4 * _ARROWS].reshape(4, _ARROWS)
    for board in range(len(views)):
        for entry in range(len(numbers)):
            numbers[entry] = np.float32(4) * views[board, entry] ** 2 + np.float32(0.5)
        for each in range(_ARROWS):
            symbols[board, each] = _compiled_code(up[each], down[each], left[each], right[each])
        for each in range(_ARROWS, _SYMBOLS):
            symbols[board, each] = numbers[3 * _ARROWS + each]
    return symbols


@cache
def _features() -> Features:
    return compiled(_each_feature())


def _feature(symbols: Array, *names: _Name) -> Feature:
    return Feature([_SLOTS[name] for name in names], np.tile(symbols, (len(names), 1)))


def _arrows(reach: int, *names: _Name) -> Feature:
    """These arrows together, each cut to so many rows and columns."""
    side = 2 * reach + 1
    return _feature(
        np.append((OFFSETS[:-1].clip(-reach, reach) + reach) @ [side, 1], side**2), *names
    )


def _counts(most: int, *names: _Name) -> Feature:
    return _feature(np.arange(len(OFFSETS)).clip(max=most), *names)


def _each_feature() -> Iterator[Feature]:
    for name in ARROWS:
        yield _arrows(4 if name[0].startswith("to ") else 3, name)
    for one, other in combinations(around(2), 2):
        is_adjacent = abs(np.subtract(one, other)).sum() == 1
        if is_adjacent:
            yield _arrows(2, ("home", *one), ("home", *other))
        if (0, 0) not in (one, other) and (is_adjacent or {one, other} <= set(around(1))):
            yield _arrows(2, ("tile", *one), ("tile", *other))
    for row, col in product((-1, 1), repeat=2):  # each 2x2 block that holds the blank
        yield _arrows(1, ("tile", row, 0), ("tile", 0, col), ("tile", row, col))
    for place in [*by_axis(2), (4, 0), (0, 4)]:
        yield _arrows(2, ("to wanted", *place), ("its way", *place))

    for axis, (row, col) in enumerate(by_axis(1)):
        conflicts = [("conflicts", row * line, col * line) for line in (1, 2, 3, 4)]
        yield _counts(3, *conflicts[:3])
        yield _counts(3, ("lacking", row, col), ("room", row, col), conflicts[3])
        yield _counts(7, ("lines", row, col), ("blank", row, col))
        # Each line through or beside the blank: where in it its own tiles belong.
        belongs = (OFFSETS[:, 1 - axis].clip(-2, 2) + 3) * (OFFSETS[:, axis] == 0)
        for line in (-1, 0, 1):
            steps = (-1, 0, 1) if line else (-2, -1, 1, 2)
            yield _feature(belongs, *[("tile", *(line, step)[:: 1 - 2 * axis]) for step in steps])
    yield _counts(7, ("lines", 1, 0), ("lines", 0, 1))
    yield _counts(32, ("unsettled", 0, 0))
