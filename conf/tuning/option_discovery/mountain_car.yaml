# @package _global_
steps: 1_000_000
num_envs: 32
log_every: 32_000
eval_episodes: 400
options: {horizon: 100, initial: 8, max: 8}
bottleneck: {start: 300_000, ramp: 300_000}
