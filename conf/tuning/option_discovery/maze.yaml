# @package _global_
defaults:
  - /shared/open_level
  - _self_

steps: 12_000_000
num_envs: 128
log_every: 115_200
loss: {entropy_coeff: 0.05}
optimizer: {lr: 2.0e-3}
options: {threshold: 0.6, classifier_steps: 3}
