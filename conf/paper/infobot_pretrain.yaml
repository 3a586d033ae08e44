# @package _global_
defaults:
  - actor_critic
  - _self_

steps: 2_000_000
rollout: {length: 5}
model: {grid_cnn: false}
