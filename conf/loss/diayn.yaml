# @package _global_
loss:
  name: diayn
  _target_: dsr.losses.DIAYNLoss
  entropy_coeff: 0.03
  critic_coeff: 0.5
  gamma: 1.0
  gae_lambda: 0.9
  normalize_advantage: true
bottleneck: {beta: 1}
