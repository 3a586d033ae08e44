# @package _global_
when:
  kind=grid:
    # Rewards here are at most 1, and a bonus is 200 times smaller.
    rollout: {gamma: 0.98, gae_lambda: 0.9, value_scale: 10}
  kind=vector:
    # Such an env is seldom cheaper than an update, so each step gets more of them.
    num_envs: 16
    rollout: {length: 32, value_scale: 10, largest_return: 3}
