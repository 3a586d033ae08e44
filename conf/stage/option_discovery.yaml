# @package _global_
defaults:
  - _self_
  - /env: multiroom
  - /loss: ds_vic
  - optional /tuning/option_discovery: ${env}

stage: option_discovery
steps: 3_840_000
num_envs: 64
log_every: 38_400
eval_episodes: 1000
map_estimate: prior
optimizer: {lr: 1.0e-3}
options:
  horizon: 30
  initial: 2
  max: 32
  threshold: 0.75
  classifier_lr: 1.0e-3
  classifier_steps: 1
bottleneck:
  beta: 1.0e-3
  start: 768_000
  ramp: 768_000
  after_empowerment: null
