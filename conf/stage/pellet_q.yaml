# @package _global_
defaults:
  - /shared/effort
  - _self_
  - /env: atari
  - /loss: mixed_q
  - /bonus: pellets
  - optional /tuning/pellet_q: ${env}

stage: pellet_q
steps: 100_000
eval_episodes: 100
reward_scale: 1
optimizer: {lr: 1.0e-3, eps: 1.5e-4}
replay: {size: 250_000}
metric: {every: 64, target_every: 1000, lr: 5.0e-4}
q:
  batch: 64
  every: 16
  target_every: 1000
  gamma: 0.99
  n_step: 5
  clip_reward: true
  priority: 0
  average: null
epsilon:
  final: 0.05
  steps: 20_000
  patience: 500
  spell: null
  evaluation: 0.01
