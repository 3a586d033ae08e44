# @package _global_
# Discovery on N2S10.

hydra:
  sweeper:
    params:
      seed: 3,4,5
