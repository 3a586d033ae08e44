# @package _global_
# Transfer to six rooms that are really large.
defaults:
  - override /stage: goal_transfer

pretrained: auto
pretraining:
  env: {rooms: 2, room_size: 10, grid_size: 25}
steps: 3_000_000
env: {grid_size: 50, max_steps: 300}

hydra:
  sweeper:
    params:
      bonus: decision_states,count,random_encoder,rnd
      seed: 10,11,12
