"""Gymnasium wrappers for the single env."""

from slide_env.wrappers.goals import GoalConditioned
from slide_env.wrappers.masks import MaskInObservation
from slide_env.wrappers.oracle import Oracle

__all__ = ["GoalConditioned", "MaskInObservation", "Oracle"]
