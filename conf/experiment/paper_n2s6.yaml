# @package _global_
# The paper's discovery on N2S6, for 50k episodes.
defaults:
  - override /recipe: paper

steps: 1_500_000
env: {room_size: 6}

hydra:
  sweeper:
    params:
      loss: ds_vic,diayn
      seed: 10,11,12
