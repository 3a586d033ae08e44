# @package _global_
# Discovery on N2S10.

hydra:
  sweeper:
    params:
      seed: 10,11,12,13,14
