"""Approximate value iteration."""

from slide_agents.algorithms.vi.trainer import ValueIteration as Trainer

__all__ = ["Trainer"]
