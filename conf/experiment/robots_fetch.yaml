# @package _global_
# Fetch's tasks, beside plain hindsight replay, which also gets discovery's steps. They need the robotics extra.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

env: {id: FetchPush-v4}
log_every: 2048
when:
  env.id=FetchPush-v4 bonus=subgoals: {steps: 35_900}
  env.id=FetchPush-v4 bonus=none: {steps: 40_000}
  env.id=FetchPickAndPlace-v4 bonus=subgoals: {steps: 55_900}
  env.id=FetchPickAndPlace-v4 bonus=none: {steps: 60_000}

hydra:
  sweeper:
    params:
      env.id: FetchPush-v4,FetchPickAndPlace-v4
      bonus: subgoals,none
      seed: 90,91,92
