# @package _global_
steps: 2_000_000
num_envs: 32
eval_episodes: 400
options: {horizon: 100, initial: 8, max: 8}
bottleneck: {start: 400_000, ramp: 400_000}
