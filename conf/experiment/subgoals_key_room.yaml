# @package _global_
# Subgoals on MiniHack's KeyRoom. It needs the package minihack.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env:
  id: "minihack:MiniHack-KeyRoom-S5-v0"
  kwargs: {observation_keys: [glyphs_crop, blstats, message]}
  success: reward
steps: 120_000
