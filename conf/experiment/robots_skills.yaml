# @package _global_
# The reacher with no reward. Discovery takes a quarter as many steps again. They need the robotics extra.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: FetchPush-v4}
steps: 120_000
eval_episodes: 100
pretraining: {eval_episodes: 10}
when:
  env.id=PointMaze_Medium-v3|PointMaze_Large-v3: {steps: 80_000, eval_episodes: 50}

hydra:
  sweeper:
    params:
      env.id: FetchPush-v4,FetchPickAndPlace-v4,PointMaze_Medium-v3,PointMaze_Large-v3
      seed: 90,91,92
