# @package _global_
defaults:
  - grid
  - _self_

steps: ${dsr.if_equal:${env.room_size},4,500000,8200000}
rollout:
  length: ${dsr.if_equal:${env.room_size},4,5,100}
