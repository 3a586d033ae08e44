# @package _global_
# The exploration-effort metric on Freeway.
defaults:
  - override /stage: ee_pretrain

hydra:
  sweeper:
    params:
      seed: 0,1,2
