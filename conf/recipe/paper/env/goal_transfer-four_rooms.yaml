# @package _global_
defaults:
  - grid
