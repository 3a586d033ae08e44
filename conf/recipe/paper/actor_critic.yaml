# @package _global_
defaults:
  - /recipe/paper/ds_vic
  - optional /recipe/paper/bonus: ${bonus}
  - _self_

reward_scale: 30
rollout: {gamma: 0.99, gae_lambda: 0.95, value_scale: 1}
model: {recurrent: true}
loss: {entropy_coeff: 0.01, normalize_advantage: false}
