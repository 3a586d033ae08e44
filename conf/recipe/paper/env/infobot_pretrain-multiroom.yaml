# @package _global_
defaults:
  - goal_transfer-multiroom
