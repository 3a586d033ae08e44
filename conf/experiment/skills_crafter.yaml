# @package _global_
# The planner on Crafter's symbols. With discovery, it takes 1M steps.
defaults:
  - override /stage: skill_learning
  - override /env: crafter

env: {observation: symbols}
steps: 989_000
eval_episodes: 50

hydra:
  sweeper:
    params:
      seed: 60,61,62
