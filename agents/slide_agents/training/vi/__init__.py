"""Approximate value iteration."""
