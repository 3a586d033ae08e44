# @package _global_
# Subgoals and their baselines on KeyCorridorS4R3.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-KeyCorridorS4R3-v0}
steps: 400_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 840_000
