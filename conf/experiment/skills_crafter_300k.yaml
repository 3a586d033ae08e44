# @package _global_
# The planner on Crafter's symbols, beside the same learner without it. With discovery, it takes 300k steps.
defaults:
  - override /stage: skill_learning
  - override /env: crafter

env: {observation: symbols}
steps: 289_000
eval_episodes: 30
when:
  planner.enabled=false: {eval_episodes: 10}

hydra:
  sweeper:
    params:
      planner.enabled: true,false
      seed: 80,81,82
