# @package _global_
defaults:
  - /recipe/paper/actor_critic
  - _self_
  - optional /recipe/paper/env: infobot_pretrain-${env}

steps: 2_000_000
rollout: {length: 5}
model: {grid_cnn: false}
bottleneck: {beta: 1.0e-3}
