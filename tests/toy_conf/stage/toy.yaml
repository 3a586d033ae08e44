# @package _global_
defaults:
  - _self_
  - /env: gym

stage: toy
_target_: toy_stage.Toy
loss: {name: near, _target_: toy_stage.NearIsNear}
steps: 400
num_envs: 4
log_every: 100
eval_episodes: 1
optimizer: {lr: 0.05}
replay: {size: 400, warmup: 16}
metric: {batch: 8, every: 4, target_every: 8, horizon: 2, gamma: 0.5, monte_carlo_share: 1, clip: 1, reward_scale: 1}
