# @package _global_
# PPO for vectors. Steps are small in most such envs, so the goal is many steps away.
agent: explorer_vector
num_envs: 16
reward_scale: 2.5
reward_unit: 3
lr_decay: 0.4
model: {action_trace: true, focus: 1, colour_gain: 0.3}
optimizer: {lr: 4.0e-3}
entropy: {boost: 1}
loss: {name: ppo, entropy_coeff: 0, barrier_coeff: 2.5e-3, normalize_advantage: false, clip_epsilon: 0.3}
rollout: {length: 32, gamma: 0.99, gae_lambda: 0.9}
