# @package _global_
when:
  kind=grid:
    # Rewards here are at most 1, and a bonus is 200 times smaller.
    rollout: {gamma: 0.98, gae_lambda: 0.9, value_scale: 10}
