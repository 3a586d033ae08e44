# @package _global_
# The paper's discovery on N2S10, for 50k episodes.
defaults:
  - override /recipe: paper

steps: 1_500_000

hydra:
  sweeper:
    params:
      seed: 10,11,12
