"""Training. To follow a run from its options to a gradient step, read these in order.

config.py       turns the user's options into one complete `TrainConfig`
launch.py       `train`: claims the run's folder, and starts the loop
loop.py         calls the trainer until the budget is used; logs, tests and saves
trainer.py      one iteration: collect a rollout, then learn from it
ppo/ and vi/    how each algorithm collects and learns
"""
