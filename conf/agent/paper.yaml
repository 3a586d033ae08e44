# @package _global_
# The recurrent A2C of DS-VIC's transfer, as its authors configure it.
agent: paper
num_envs: 64
reward_scale: 30
reward_unit: null
lr_decay: 0
entropy: {boost: 1, steps: 500_000}
model:
  # No layer comes before the GRU.
  hidden: []
  channels: [16, 32, 32]
  grid_cnn: false
  focus: 0
  colour_gain: 1
  full_one_hot: true
  goal_scale: 0.04
  bf16: false
  saturate: false
  layer_norm: false
  moments: false
  action_trace: false
  recurrent: true
  memory: 128
  towers: 128
optimizer: {name: rmsprop, lr: 7.0e-4, eps: 1.0e-5, max_grad_norm: 0.5}
loss: {name: a2c, entropy_coeff: 0, barrier_coeff: 0, critic_coeff: 0.5, normalize_advantage: false}
rollout:
  length: 100
  gamma: 0.99
  gae_lambda: 0.95
  stagger: false
  time_out_ends: true
  standardize_each_step: true
  entropy_reward: 0.001
