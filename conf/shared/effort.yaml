# @package _global_
defaults:
  - partitions
  - _self_

num_envs: 16
log_every: 2000
optimizer: {max_grad_norm: 10}
replay: {warmup: 4000}
metric:
  batch: 64
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1
  lr: 1.0e-4
  tandem: true
