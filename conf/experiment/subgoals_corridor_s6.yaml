# @package _global_
# Subgoals and their baselines on KeyCorridorS6R3.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-KeyCorridorS6R3-v0}
# For PPO alone, add planner.patience=0 pretraining.steps=10000 steps=660000.
steps: 110_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 2_700_000
