# PPO settings for RL Baselines3 Zoo: see docs/other-trainers.md.
# The Zoo has no masked PPO, so the agent learns which moves are invalid from the penalty.
SlidePuzzle-v0:
  policy: MlpPolicy
  n_timesteps: 500000
  n_envs: 32
  n_steps: 32
  batch_size: 256
  n_epochs: 4
  learning_rate: lin_0.003
  gamma: 0.99
  gae_lambda: 0.8
  ent_coef: 0.02
  normalize: {norm_obs: false, norm_reward: true}
  policy_kwargs: "dict(net_arch=[128, 128], activation_fn=nn.ReLU)"
  # The Zoo leaves these out of its evaluation env, so none of them may change the spaces.
  env_kwargs:
    reward: manhattan
    invalid_penalty: 1.0
    max_steps: 50
