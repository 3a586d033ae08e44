# @package _global_
# Transfer to N5S4 with every bonus.
defaults:
  - /shared/every_bonus
  - override /stage: goal_transfer

steps: 100_000
log_every: 4096
env: {rooms: 5, room_size: 4}
