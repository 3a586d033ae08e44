# @package _global_
defaults:
  - /partitions: default
  - _self_
  - /env: atari
  - /loss: mixed_q
  - /bonus: pellets

stage: pellet_q
_target_: dsr.methods.pellets.pellet_q.PelletQ
steps: 100_000
num_envs: 16
log_every: 2000
eval_episodes: 100
reward_scale: 1
reward_unit: 1
optimizer: {lr: 1.0e-3, eps: 1.5e-4, max_grad_norm: 10}
replay: {size: 250_000, warmup: 4000}
q:
  batch: 64
  every: 16
  target_every: 1000
  gamma: 0.99
  n_step: 5
  clip_reward: false
  priority: 0
  average: 20_000
epsilon:
  final: 0.05
  steps: 20_000
  patience: 500
  spell: null
  guided: 0
  evaluation: 0.01
  evaluation_patience: null
metric:
  tandem: true
  loss: null
  lr: 5.0e-4
  every: 64
  target_every: 1000
  batch: 64
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1
