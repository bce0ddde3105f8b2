"""Learning. `trainer.py` is one iteration of any algorithm, and `ppo/` and `vi/` fill it in."""
