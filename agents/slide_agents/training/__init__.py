"""A training run: its folder, its logs, and the loop that drives any `Trainer`."""
