# @package _global_
# InfoBot on N2S10.
defaults:
  - override /stage: infobot_pretrain

hydra:
  sweeper:
    params:
      seed: 10,11,12,13,14
