# @package _global_
defaults:
  - /recipe/fast/option_discovery
  - _self_

steps: 180_000_000
num_envs: 64
entropy: {boost: 1}
model:
  grid_cnn: true
  channels: [16, 32, 64]
  hidden: [64]
  option_first: true
  separate_policy: true
  memory: 128
  latent: 128
  bf16: false
optimizer: {name: rmsprop, lr: 2.5e-4, eps: 1.0e-5}
# Empowerment counts in full in every step's return.
loss: {entropy_coeff: 1.0e-3, normalize_advantage: false, gamma: 1, gae_lambda: 1}
options:
  threshold: 0.75
  mean: geometric
  position_bins: false
  softmax: all
  classifier_steps: 1
  classifier_lr: 1.0e-3
bottleneck: {start: 240_000, ramp: 240_000, after_empowerment: 0.5}
when:
  env=multiroom|four_rooms|maze|loop_maze:
    env: {view_size: 3, face_east: true}
  task=maze|loop_maze:
    options: {classifier_lr: 2.5e-4}
    bottleneck: {ramp: 48_000_000}
  loss=diayn:
    loss: {gamma: 0.99, gae_lambda: 0.95}
