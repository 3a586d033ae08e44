# @package _global_
# Skills in a room with eight things of random kinds and colours.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: BabyAI-PutNextLocal-v0}
steps: 40_000
eval_episodes: 5

hydra:
  sweeper:
    params:
      seed: 80,81,82
