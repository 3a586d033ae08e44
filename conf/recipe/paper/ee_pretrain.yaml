# @package _global_
defaults:
  - /recipe/paper/dann
  - _self_
  - optional /recipe/paper/env: ee_pretrain-${env}

steps: 2_115_000
partitions: {gap: 20_000}
