# @package _global_
defaults:
  - /shared/effort
  - _self_
  - /env: atari
  - /loss: mixed_q
  - /bonus: pellets
  - optional /tuning/pellet_q: ${env}

stage: pellet_q
steps: 250_000
eval_episodes: 50
reward_scale: 1
optimizer: {lr: 2.5e-4, eps: 1.5e-4}
replay: {size: 250_000}
metric: {every: 128, target_every: 4000}
q:
  batch: 64
  every: 16
  target_every: 4000
  gamma: 0.99
  n_step: 3
  clip_reward: true
epsilon:
  final: 0.02
  steps: 40_000
  patience: 500
  evaluation: 0.01
