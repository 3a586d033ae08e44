# @package _global_
defaults:
  - /recipe/paper/actor_critic
  - _self_
  - optional /recipe/paper/env: goal_transfer-${env}

steps: 8_200_000
rollout: {length: 100}
