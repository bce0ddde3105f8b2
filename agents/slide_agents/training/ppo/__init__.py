"""Masked PPO, with the arithmetic of sb3-contrib's, on whole tensors."""

from slide_agents.training.ppo.trainer import PPO

Trainer = PPO
