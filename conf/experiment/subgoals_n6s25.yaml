# @package _global_
# Subgoals and their baselines on N6S25.
defaults:
  - parts/subgoal_task
  - _self_

# For PPO alone, add planner.patience=0 pretraining.steps=10000 steps=250000.
steps: 60_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 450_000
