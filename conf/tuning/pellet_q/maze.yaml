# @package _global_
defaults:
  - multiroom
