# @package _global_
# Rewards here are at most 1, and a bonus is 200 times smaller.
rollout: {gamma: 0.97, gae_lambda: 0.85, value_scale: 10}
