# @package _global_
# PointMaze_Medium, with a fixed far goal. It needs the robotics extra.
defaults:
  - parts/continuous_task
  - _self_

env: {id: "benchmarks.probe_envs:FarGoal-v0"}
steps: 300_000
when:
  bonus=none:
    steps: 400_000
