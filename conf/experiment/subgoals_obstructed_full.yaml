# @package _global_
# Subgoals on ObstructedMaze-Full, with memory.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-ObstructedMaze-Full-v1}
model: {recurrent: true}
steps: 7_000_000
log_every: 102_400
eval_episodes: 50
