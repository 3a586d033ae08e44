# @package _global_
# A kitchen with no board, where only the last of seven deeds pays. Run it with PYTHONPATH=tests.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: "case_envs:Cook-v0"}
steps: 75_000
log_every: 4096
