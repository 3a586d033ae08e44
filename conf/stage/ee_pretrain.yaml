# @package _global_
defaults:
  - /shared/effort
  - _self_
  - /env: atari
  - /loss: effort
  - optional /tuning/ee_pretrain: ${env}

stage: ee_pretrain
steps: 24_000
eval_episodes: 20
optimizer: {lr: 5.0e-4}
replay: {size: 100_000}
metric: {every: 10, target_every: 2000}
partitions: {gap: 1500, growth: 1.15}
