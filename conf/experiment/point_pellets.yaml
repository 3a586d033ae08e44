# @package _global_
# Q-learning with pellets on the point maze with a key and a door.
defaults:
  - override /stage: pellet_q
  - override /env: gym

env: {id: "benchmarks.probe_envs:KeyDoor-v0"}
pretrained: auto

hydra:
  sweeper:
    params:
      seed: 30,31,32,33,34
