# @package _global_
# Transfer to N6S25 with every bonus.
defaults:
  - /shared/every_bonus
  - override /stage: goal_transfer
