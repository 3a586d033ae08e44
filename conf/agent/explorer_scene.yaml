# @package _global_
# PPO for boards and images, which have more to tell apart. These were chosen on Crafter.
agent: explorer_scene
num_envs: 64
reward_scale: 2.5
reward_unit: 3
lr_decay: 0.6
model: {action_trace: true, focus: 1.5, colour_gain: 0.3, hidden: [256, 256], channels: [32, 32, 32], layer_norm: true}
optimizer: {lr: 1.0e-3}
entropy: {boost: 1}
loss: {name: ppo, entropy_coeff: 0.01, barrier_coeff: 2.5e-3, normalize_advantage: true, clip_epsilon: 0.3}
rollout: {length: 32, minibatches: 8, gamma: 0.97, gae_lambda: 0.7}
when:
  kind=pixels:
    model: {hidden: [256]}
    optimizer: {lr: 6.0e-4}
