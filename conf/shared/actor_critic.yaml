# @package _global_
defaults:
  - partitions
  - _self_

steps: 1_000_000
num_envs: 64
log_every: 10_240
eval_episodes: 200
reward_scale: 1
optimizer: {lr: 1.5e-3}
entropy: {boost: 6, steps: 500_000}
rollout:
  length: 16
  gamma: 0.99
  gae_lambda: 0.95
  value_scale: 1
