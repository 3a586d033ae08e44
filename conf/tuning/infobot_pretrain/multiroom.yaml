# @package _global_
defaults:
  - /tuning/goal_transfer/multiroom
  - _self_

env: {rooms: 2, room_size: 10, goal_vector: true}
