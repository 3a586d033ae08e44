# @package _global_
# Subgoals on ObstructedMaze-Full.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-ObstructedMaze-Full-v1}
steps: 10_000_000
log_every: 51_200
eval_episodes: 50
