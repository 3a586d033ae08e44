# @package _global_
defaults:
  - _self_
  - /env: multiroom
  - /loss: ds_vic

stage: option_discovery
_target_: dsr.methods.decision_states.option_discovery.OptionDiscovery
steps: 1_920_000
num_envs: 128
log_every: 38_400
eval_episodes: 1000
map_estimate: prior
model: {hidden: [128], memory: 32}
optimizer: {lr: 3.0e-3}
entropy: {boost: 4, steps: 1_600_000}
options:
  horizon: 30
  initial: 2
  max: 32
  threshold: 0.15
  mean: arithmetic
  position_bins: true
  softmax: active
  classifier_lr: 3.0e-3
  classifier_steps: 2
bottleneck:
  beta: 1.0e-3
  start: 800_000
  ramp: 400_000
  after_empowerment: null
