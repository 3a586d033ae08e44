# @package _global_
# Skills in four rooms.
defaults:
  - override /stage: skill_learning
  - override /env: four_rooms

steps: 200_000
eval_episodes: 50

hydra:
  sweeper:
    params:
      seed: 30,31,32
