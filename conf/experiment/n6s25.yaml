# @package _global_
# Transfer to N6S25 with every bonus.
defaults:
  - parts/every_bonus
  - _self_
