# @package _global_
# Plain counts on the point maze with a key and a door.
defaults:
  - override /stage: goal_transfer
  - override /env: gym
  - override /bonus: count

env: {id: "benchmarks.probe_envs:KeyDoor-v0"}
steps: 100_000

hydra:
  sweeper:
    params:
      seed: 10,11,12,13,14
