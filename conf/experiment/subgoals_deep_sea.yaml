# @package _global_
# Subgoals on DeepSea of size 20.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: "benchmarks.probe_envs:DeepSea-v0"}
steps: 100_000
