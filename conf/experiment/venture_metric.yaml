# @package _global_
# The exploration-effort metric on Venture.
defaults:
  - override /stage: ee_pretrain

env: {game: venture}

hydra:
  sweeper:
    params:
      seed: 0,1
