# @package _global_
# DS-VIC's discovery. Where the paper is silent, the values are those of its authors' configuration.
defaults:
  - /recipe/paper/parts/layers
  - _self_

steps: 180_000_000
num_envs: 64
map_estimate: prior
entropy: {boost: 1, steps: 1_600_000}
model:
  grid_cnn: true
  channels: [16, 32, 64]
  hidden: [64]
  option_first: true
  separate_policy: true
  memory: 128
  latent: 128
optimizer: {name: rmsprop, lr: 2.5e-4, eps: 1.0e-5, max_grad_norm: 0.5}
# Empowerment counts in full in every step's return.
loss: {entropy_coeff: 1.0e-3, critic_coeff: 0.5, normalize_advantage: false, gamma: 1, gae_lambda: 1}
options:
  horizon: 30
  initial: 2
  max: 32
  threshold: 0.75
  mean: geometric
  position_bins: false
  softmax: all
  classifier_steps: 1
  classifier_lr: 1.0e-3
bottleneck: {start: 240_000, ramp: 240_000, after_empowerment: 0.5}
when:
  loss!=vic|diayn:
    bottleneck: {beta: 1.0e-3}
  loss=diayn:
    loss: {gamma: 0.99, gae_lambda: 0.95}
  env=multiroom|four_rooms|maze|loop_maze:
    # Discovery explores one level, from anywhere, with nothing to open and nothing to find.
    env: {layout_seed: 0, goal: false, doors_open: true, random_start: true, max_steps: 100, view_size: 3, face_east: true}
  env=multiroom:
    env: {rooms: 2, room_size: 10}
  task=maze|loop_maze:
    options: {classifier_lr: 2.5e-4}
    bottleneck: {ramp: 48_000_000}
  task=mountain_car:
    options: {horizon: 100, initial: 8, max: 8}
