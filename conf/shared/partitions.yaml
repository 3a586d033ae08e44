# @package _global_
partitions:
  initial: 5
  max: 100
  gap: 3000
  growth: 1.15
  rate_decay: 0.99
  death_window: null
