# @package _global_
# Skills on Crafter's frames. With discovery, each takes 1M steps.
defaults:
  - override /stage: skill_learning
  - override /env: crafter

steps: 968_000
eval_episodes: 20

hydra:
  sweeper:
    params:
      seed: 30,31,32
