# @package _global_
# The objects of a kitchen, with no reward, within 250k steps in all. It needs the robotics extra.
defaults:
  - override /stage: skill_learning
  - override /env: gym

env: {id: FrankaKitchen-v1}
steps: 200_000
eval_episodes: 20
pretraining: {eval_episodes: 10}

hydra:
  sweeper:
    params:
      seed: 90
