# @package _global_
defaults:
  - /recipe/fast/option_discovery
  - _self_

steps: 180_000_000
num_envs: 64
entropy: {boost: 1}
model: {grid_cnn: true, channels: [16, 32, 64], hidden: [64], memory: 64, latent: 128, bf16: false}
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5}
loss: {entropy_coeff: 1.0e-3, normalize_advantage: false, gamma: 0.99, gae_lambda: 0.95}
options: {threshold: 0.75, classifier_steps: 1, classifier_lr: 1.0e-3}
bottleneck: {start: 240_000, ramp: 240_000, after_empowerment: 0.5}
when:
  env=multiroom|four_rooms|maze:
    env: {view_size: 3}
