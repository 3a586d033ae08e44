# @package _global_
# The exploration-effort metric on Freeway.
defaults:
  - override /stage: ee_pretrain

env: {game: freeway}

hydra:
  sweeper:
    params:
      seed: 0,1,2
