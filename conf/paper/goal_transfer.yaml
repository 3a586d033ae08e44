# @package _global_
defaults:
  - actor_critic
  - _self_

steps: 8_200_000
rollout: {length: 100}
