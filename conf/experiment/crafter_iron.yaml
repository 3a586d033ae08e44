# @package _global_
# Crafter that pays only for iron, from scratch. With discovery, it takes 300k steps.
defaults:
  - override /stage: goal_transfer
  - override /env: crafter
  - override /bonus: subgoals

env: {observation: symbols, kwargs: {task: collect_iron}}
pretrained: auto
steps: 274_000
eval_episodes: 100

hydra:
  sweeper:
    params:
      seed: 80,81,82
