"""What the settings need to know of an algorithm."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Requirements: TypeAlias = dict[str, tuple[tuple[Any, ...], str]]
"""For each option, the values that it may have, and why."""


@dataclass(frozen=True, eq=False)
class Algorithm:
    """`config.ALGORITHMS` lists each, and `training/algorithms.py` gives it a trainer."""

    algo: str
    """The value of the option `algo`."""
    options: type
    """A dataclass of its own options, which `TrainConfig` inherits."""
    recipes: Callable[[dict[str, Any]], dict[int, dict[str, Any]]]
    """From the settings to changes of the defaults, each for boards of up to so many cells."""
    requires: Requirements = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    """The options that it takes but that have no effect, and why."""
    network: str | None = None
    """The only network that it trains, in place of the general algorithm of that `algo`."""
