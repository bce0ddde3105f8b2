"""Gymnasium wrappers for the single env."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slide_env.wrappers.goals import GoalConditioned
from slide_env.wrappers.masks import MaskInObservation

if TYPE_CHECKING:
    from slide_env.wrappers.oracle import Oracle

__all__ = ["GoalConditioned", "MaskInObservation", "Oracle"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "Oracle":  # it loads the solver
            return import_module("slide_env.wrappers.oracle").Oracle
        raise AttributeError(f"module 'slide_env.wrappers' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
