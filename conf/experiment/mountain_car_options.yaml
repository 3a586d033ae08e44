# @package _global_
# Discovery on Mountain Car (Figure 4).
defaults:
  - override /env: mountain_car

hydra:
  sweeper:
    params:
      seed: 0,1,2
