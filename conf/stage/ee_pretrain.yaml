# @package _global_
defaults:
  - /partitions: default
  - _self_
  - /env: atari
  - /loss: effort

stage: ee_pretrain
_target_: dsr.methods.pellets.ee_pretrain.EffortPretrain
steps: 24_000
num_envs: 16
log_every: 2000
eval_episodes: 20
optimizer: {lr: 5.0e-4, max_grad_norm: 10}
replay: {size: 100_000, warmup: 4000}
metric:
  every: 10
  target_every: 2000
  batch: 64
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1
partitions: {gap: 1500, growth: 1.15}
when:
  loss=player:
    model: {distance: player}
