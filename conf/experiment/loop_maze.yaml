# @package _global_
# Discovery on the maze with loops (Figure 3).
defaults:
  - override /env: loop_maze

steps: 11_520_000
# Its corridors look alike, so an option that need not find its heading first gets further.
env: {face_east: true}
loss: {entropy_coeff: 0.015}
entropy: {boost: 8, steps: 3_000_000}

hydra:
  sweeper:
    params:
      seed: 10,11,12
