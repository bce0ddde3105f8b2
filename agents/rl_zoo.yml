# PPO settings for RL Baselines3 Zoo, which has no masked PPO: see docs/other-trainers.md.
SlidePuzzle-v0:
  policy: MlpPolicy
  n_timesteps: 2000000
  n_envs: 256
  n_steps: 16
  batch_size: 512
  n_epochs: 1
  learning_rate: lin_0.006
  gamma: 0.95
  gae_lambda: 0.7
  ent_coef: 0.2
  policy_kwargs: "dict(net_arch=[128, 64], activation_fn=nn.ReLU)"
  # The Zoo leaves these out of its evaluation env, so none of them may change the spaces.
  env_kwargs:
    scramble_depth: uniform
    reward: manhattan
