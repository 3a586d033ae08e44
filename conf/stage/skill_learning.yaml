# @package _global_
defaults:
  - /env: multiroom
  - /loss: ppo
  - /bonus: subgoals
  - _self_

stage: skill_learning
_target_: dsr.methods.subgoals.skill_learning.SkillLearning
pretrained: auto
steps: 1_000_000
num_envs: 64
log_every: 10_240
eval_episodes: 30
lr_decay: 0
subgoals_agent: true
bonus: {practice: 0.7, fade: null}
optimizer: {lr: 1.5e-3}
entropy: {boost: 1, steps: 500_000}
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
