# @package _global_
# The exploration-effort metric on one N4S5 level.
defaults:
  - override /stage: ee_pretrain
  - override /env: multiroom

env: {rooms: 4, room_size: 5, max_steps: 100}

hydra:
  sweeper:
    params:
      seed: 10,11,12
