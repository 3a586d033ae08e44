# @package _global_
# What both stages of Dann et al. share. Where the paper is silent, the values are its authors'.
defaults:
  - /recipe/paper/parts/layers
  - _self_

num_envs: 16
model: {hidden: [128, 64], channels: [16, 32, 32], dueling: false}
optimizer: {name: adam, lr: 6.25e-5, eps: 1.5e-4, max_grad_norm: 10}
replay: {size: 1_000_000, warmup: 50_000}
metric:
  batch: 32
  every: 4
  target_every: 10_000
  gamma: 0.99
  horizon: 100
  monte_carlo_share: 0.1
  clip: 0.5
  reward_scale: 1
partitions: {initial: 5, max: 100, growth: 1.2, spacing: null, rate_decay: 0.99, death_window: null}
when:
  env=atari:
    env: {sticky: 0.25, frame_skip: 4, full_action_space: true}
  env=multiroom|four_rooms|maze|loop_maze:
    # A subgoal is a place, so the level must be the same in every episode.
    env: {layout_seed: 0}
