# @package _global_
# Skills on KeyCorridorS6R3.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: MiniGrid-KeyCorridorS6R3-v0}
steps: 60_000
eval_episodes: 50

hydra:
  sweeper:
    params:
      seed: 80,81,82
