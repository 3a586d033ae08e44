# @package _global_
# Subgoals and their baselines on N6S25 with a flickering far row.
defaults:
  - parts/subgoal_task
  - _self_
  - override /env: gym

env: {id: "benchmarks.probe_envs:Noisy-v0", kwargs: {inner: N6S25}}
steps: 250_000
when:
  bonus=observation_count|etd|count|decision_states|none:
    steps: 400_000
