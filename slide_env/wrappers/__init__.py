"""Gymnasium wrappers for the single env. Those for the vector env are in `vector`."""

import lazy_loader

from slide_env.wrappers.single import GoalConditioned, MaskInObservation, Oracle

__getattr__ = lazy_loader.attach(__name__, ["vector"])[0]  # it loads numba
__all__ = ["GoalConditioned", "MaskInObservation", "Oracle", "vector"]
