# @package _global_
# Transfer to N5S4 with every bonus.
defaults:
  - parts/every_bonus
  - _self_

steps: 100_000
log_every: 4096
env: {rooms: 5, room_size: 4}
