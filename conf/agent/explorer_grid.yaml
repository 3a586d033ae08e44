# @package _global_
# PPO for keys and doors in a MiniGrid view. docs/recipes.md gives the reasons for all the explorers.
agent: explorer_grid
num_envs: 64
reward_scale: 2.5
reward_unit: 3
lr_decay: 0.4
model: {action_trace: true, focus: 1, colour_gain: 0.3}
optimizer: {lr: 2.0e-3}
entropy: {boost: 1}
loss: {name: ppo, entropy_coeff: 0, barrier_coeff: 2.5e-3, normalize_advantage: false, clip_epsilon: 0.3}
rollout: {length: 16, gamma: 0.98, gae_lambda: 0.85}
when:
  model.recurrent=true:
    # A task that needs memory must also tell colours apart. These were chosen on ObstructedMaze-Full.
    model: {hidden: [256, 128], memory: 128, layer_norm: true, colour_gain: 1}
