# @package _global_
# Subgoals on MemoryS7, with memory.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: MiniGrid-MemoryS7-v0}
model: {recurrent: true}
steps: 300_000
