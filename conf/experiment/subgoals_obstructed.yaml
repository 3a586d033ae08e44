# @package _global_
# Subgoals and their baselines on ObstructedMaze-2Dlh.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-ObstructedMaze-2Dlh-v0}
steps: 800_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 840_000
