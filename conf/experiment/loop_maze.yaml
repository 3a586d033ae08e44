# @package _global_
# Discovery on the maze with loops (Figure 3).
defaults:
  - override /env: loop_maze

hydra:
  sweeper:
    params:
      seed: 10,11,12
