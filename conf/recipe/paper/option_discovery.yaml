# @package _global_
defaults:
  - /recipe/paper/ds_vic
  - _self_
  - optional /recipe/paper/env: option_discovery-${env}

steps: 180_000_000
loss: {entropy_coeff: 1.0e-3, normalize_advantage: false, gamma: 0.99, gae_lambda: 0.95}
options: {threshold: 0.75, classifier_steps: 1, classifier_lr: 1.0e-3}
bottleneck: {start: 240_000, ramp: 240_000, after_empowerment: 0.5}
