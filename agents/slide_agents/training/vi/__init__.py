"""Approximate value iteration."""

from slide_agents.training.vi.trainer import ValueIteration as Trainer

__all__ = ["Trainer"]
