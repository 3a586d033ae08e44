# @package _global_
# Skills on KeyCorridorS4R3, for examples/my_skill_agent.py.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: MiniGrid-KeyCorridorS4R3-v0}
steps: 40_000
eval_episodes: 50

hydra:
  sweeper:
    params:
      seed: 30,31,32
