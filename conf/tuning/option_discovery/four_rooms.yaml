# @package _global_
defaults:
  - maze
