# @package _global_
# MountainCarContinuous.
defaults:
  - parts/continuous_task
  - _self_

env: {id: MountainCarContinuous-v0}
steps: 100_000
when:
  bonus=none:
    steps: 200_000
