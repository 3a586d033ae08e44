# @package _global_
defaults:
  - _self_
  - /env: gym

stage: toy
_target_: toy_stage.Toy
loss: {name: unit_steps, _target_: toy_stage.UnitSteps}
steps: 400
num_envs: 4
log_every: 100
eval_episodes: 1
optimizer: {lr: 0.05}
