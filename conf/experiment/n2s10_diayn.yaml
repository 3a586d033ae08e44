# @package _global_
# DIAYN on N2S10.
defaults:
  - override /loss: diayn

hydra:
  sweeper:
    params:
      seed: 10,11,12,13,14
