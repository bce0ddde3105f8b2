"""Gymnasium wrappers for the single env. Those for the vector env are in `vector`."""

from typing import TYPE_CHECKING

import lazy_loader

from slide_env.wrappers.goals import GoalConditioned
from slide_env.wrappers.masks import MaskInObservation
from slide_env.wrappers.oracle import Oracle

if TYPE_CHECKING:
    from slide_env.wrappers import vector

__getattr__ = lazy_loader.attach(__name__, ["vector"])[0]  # it loads numba
__all__ = ["GoalConditioned", "MaskInObservation", "Oracle", "vector"]
