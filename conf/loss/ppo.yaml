# @package _global_
loss:
  name: ppo
  _target_: dsr.losses.PPOLoss
  entropy_coeff: 0.01
  barrier_coeff: 0
  critic_coeff: 0.5
  normalize_advantage: true
  clip_epsilon: 0.2
rollout: {epochs: 3, minibatches: 4}
