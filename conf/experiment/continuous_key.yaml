# @package _global_
# The point maze with a key and a door, moved by a vector.
defaults:
  - parts/continuous_task
  - _self_

env: {id: "benchmarks.probe_envs:KeyDoor-v0", kwargs: {continuous: true}}
steps: 200_000
when:
  bonus=none:
    steps: 300_000
