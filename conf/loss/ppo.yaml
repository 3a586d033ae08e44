# @package _global_
defaults:
  - a2c
  - _self_

loss: {name: ppo, _target_: dsr.losses.PPOLoss, clip_epsilon: 0.2}
rollout: {epochs: 3, minibatches: 4}
