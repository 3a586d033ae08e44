# @package _global_
# Discovery on the maze with a weak and a strong bottleneck (Figure 3).
defaults:
  - override /env: maze

steps: 7_680_000

hydra:
  sweeper:
    params:
      bottleneck.beta: 0.001,1
      seed: 10,11,12
