# @package _global_
# Subgoals beside no bonus, with the same agent. The baseline also gets discovery's steps.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

pretrained: auto
subgoals_agent: true
eval_episodes: 50

hydra:
  sweeper:
    params:
      bonus: subgoals,none
      seed: 20,21,22
