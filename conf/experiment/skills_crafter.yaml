# @package _global_
# The planner on Crafter's symbols. With discovery, it takes 1M steps. The learner alone gets 300k.
defaults:
  - override /stage: skill_learning
  - override /env: crafter

env: {observation: symbols}
steps: 989_000
eval_episodes: 50
when:
  planner.enabled=false:
    steps: 289_000

hydra:
  sweeper:
    params:
      planner.enabled: true,false
      seed: 60,61,62
