# @package _global_
# PPO for continuous actions. With a higher rate or shorter rollouts, PointMaze is learnt and lost in turns.
agent: explorer_continuous
num_envs: 16
reward_scale: 2.5
reward_unit: 3
lr_decay: 0.4
model: {action_trace: true, focus: 1, colour_gain: 0.3}
optimizer: {lr: 1.0e-3}
entropy: {boost: 1}
loss: {name: ppo, entropy_coeff: 0, barrier_coeff: 2.5e-3, normalize_advantage: false, clip_epsilon: 0.3}
rollout: {length: 64, gamma: 0.99, gae_lambda: 0.9}
