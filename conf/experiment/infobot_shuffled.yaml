# @package _global_
# The control for InfoBot on N6S25: its salience is shuffled among the steps of each batch.
defaults:
  - override /stage: goal_transfer
  - override /bonus: infobot

bonus: {_target_: benchmarks.infobot_control.Shuffled}
steps: 600_000
pretrained: auto
pretraining:
  bonus: count
  env: {rooms: 2, room_size: 10}

hydra:
  sweeper:
    params:
      seed: 10,11,12
