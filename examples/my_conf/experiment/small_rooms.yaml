# @package _global_
defaults:
  - override /stage: goal_transfer
  - override /bonus: new_room

steps: 100_000
env:
  rooms: 3
  room_size: 5
