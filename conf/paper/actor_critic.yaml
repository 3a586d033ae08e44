# @package _global_
defaults:
  - ds_vic
  - optional /paper/bonus: ${bonus}
  - _self_

reward_scale: 30
model: {recurrent: true}
loss: {entropy_coeff: 0.01, normalize_advantage: false}
