"""Masked PPO. It computes what MaskablePPO of sb3-contrib does, on whole tensors."""
