# @package _global_
defaults:
  - ds_vic
  - _self_

steps: 180_000_000
loss: {entropy_coeff: 1.0e-3}
options: {threshold: 0.75, classifier_steps: 1, classifier_lr: 1.0e-3}
bottleneck: {start: 240_000, ramp: 240_000, after_empowerment: 0.5}
