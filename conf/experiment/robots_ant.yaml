# @package _global_
# An ant walks to any goal in a maze, within 500k steps in all. It needs the robotics extra.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

env: {id: AntMaze_UMaze-v5}
steps: 495_000
log_every: 20_480
pretraining: {eval_episodes: 10}

hydra:
  sweeper:
    params:
      seed: 90
