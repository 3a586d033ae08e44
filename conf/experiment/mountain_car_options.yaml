# @package _global_
# Discovery on Mountain Car (Figure 4).
defaults:
  - override /env: mountain_car

steps: 1_000_000
num_envs: 32
log_every: 32_000
eval_episodes: 400
options: {horizon: 100, initial: 8, max: 8}
bottleneck: {start: 300_000, ramp: 300_000}

hydra:
  sweeper:
    params:
      seed: 0,1,2
