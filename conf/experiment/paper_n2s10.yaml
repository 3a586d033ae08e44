# @package _global_
# The paper's discovery on N2S10, for 100k episodes.
defaults:
  - override /recipe: paper

steps: 3_000_000

hydra:
  sweeper:
    params:
      seed: 10,11,12
