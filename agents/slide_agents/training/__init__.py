"""Training. To follow a run from its options to a gradient step, read these in order.

launch.py       `train`: claims the run's folder, gets the config, and starts the loop
configure.py    gathers the options from the call, a file, a parent agent or the run to resume
config.py       completes them from the recipe, as one `TrainConfig`
loop.py         calls the trainer until the budget is used; logs, tests and saves
trainer.py      one iteration: collect a rollout, then learn from it
ppo/trainer.py  how PPO collects and learns; its loss is in ppo/objective.py
optimizer.py    the gradient step
"""
