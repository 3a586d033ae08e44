# @package _global_
# DIAYN's decision states (Figure 3).
defaults:
  - override /loss: diayn

steps: 3_840_000
seed: 10

hydra:
  sweeper:
    params:
      env: four_rooms,maze
