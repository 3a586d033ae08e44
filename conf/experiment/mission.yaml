# @package _global_
# A task that only its mission tells: fetch the object that the words name.
defaults:
  - override /stage: goal_transfer
  - override /env: gym

env: {id: MiniGrid-Fetch-5x5-N2-v0}
pretrained: auto
subgoals_agent: true
steps: 300_000
eval_episodes: 100

hydra:
  sweeper:
    params:
      bonus: subgoals,none
      seed: 13,14,15
