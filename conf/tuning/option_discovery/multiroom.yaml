# @package _global_
defaults:
  - /shared/open_level
  - _self_

env: {rooms: 2, room_size: 10}
