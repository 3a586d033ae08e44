# @package _global_
# InfoBot on N2S10. With no bonus, some seeds never find the goal.
defaults:
  - override /stage: infobot_pretrain
  - override /bonus: count

hydra:
  sweeper:
    params:
      seed: 10,11,12,13,14
