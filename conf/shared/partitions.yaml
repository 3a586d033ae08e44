# @package _global_
partitions:
  initial: 5
  max: 100
  gap: 1000
  growth: 1.03
  rate_decay: 0.99
  death_window: null
