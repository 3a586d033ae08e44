# @package _global_
defaults:
  - /partitions: default
  - _self_
  - /env: multiroom
  - /loss: ppo
  - /bonus: decision_states

stage: goal_transfer
_target_: dsr.training.goal_transfer.GoalTransfer
steps: 1_000_000
num_envs: 64
log_every: 10_240
eval_episodes: 200
reward_scale: 1
reward_size: null
lr_decay: 0
subgoals_agent: false
optimizer: {lr: 1.5e-3}
entropy: {boost: 6, steps: 500_000}
rollout:
  length: 16
  epochs: 3
  minibatches: 4
  gamma: 0.99
  gae_lambda: 0.95
  stagger: true
  time_out_ends: false
  standardize_each_step: false
  entropy_reward: 0
  value_scale: 1
  largest_return: null
