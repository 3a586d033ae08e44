# @package _global_
# Skills on Crafter's symbols, beside the same agent with no goals. With discovery, each takes 1M steps.
defaults:
  - override /stage: skill_learning
  - override /env: crafter

env: {observation: symbols}
steps: 968_000

hydra:
  sweeper:
    params:
      bonus.practice: 0.7,0
      seed: 30,31,32
