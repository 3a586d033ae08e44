# @package _global_
defaults:
  - dann
  - _self_

steps: 2_115_000
partitions: {gap: 20_000}
