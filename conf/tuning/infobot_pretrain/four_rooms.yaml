# @package _global_
defaults:
  - /tuning/goal_transfer/multiroom
  - _self_

env: {goal_vector: true}
