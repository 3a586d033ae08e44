# @package _global_
# Skills in PointMaze_Medium. It needs the robotics extra.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: PointMaze_Medium-v3}
steps: 700_000

hydra:
  sweeper:
    params:
      seed: 30,31,32
