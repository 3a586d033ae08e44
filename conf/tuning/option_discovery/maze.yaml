# @package _global_
defaults:
  - /shared/open_level
  - _self_

steps: 7_680_000
