# @package _global_
# Subgoals and their baselines on the point maze with a key and a door.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: "benchmarks.probe_envs:KeyDoor-v0"}
steps: 100_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 180_000
