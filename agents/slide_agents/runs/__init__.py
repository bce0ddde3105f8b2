"""A run: `train`, the loop that drives a trainer, and the folder and logs that it leaves."""
