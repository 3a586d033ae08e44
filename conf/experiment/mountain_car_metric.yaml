# @package _global_
# The exploration-effort metric on Mountain Car.
defaults:
  - override /stage: ee_pretrain
  - override /env: mountain_car

hydra:
  sweeper:
    params:
      seed: 0,1,2
