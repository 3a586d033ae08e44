# @package _global_
loss:
  name: a2c
  _target_: dsr.losses.A2CLoss
  entropy_coeff: 0.01
  barrier_coeff: 0
  critic_coeff: 0.5
  normalize_advantage: true
rollout: {epochs: 1, minibatches: 1}
