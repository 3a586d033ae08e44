# @package _global_
# Every step costs 1, which would drown pellets of 0.1.
reward_scale: 0.01
