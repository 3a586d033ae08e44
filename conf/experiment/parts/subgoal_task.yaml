# @package _global_
# Subgoals beside their baselines, all with the same agent. Each pretrains on the task's own env.
defaults:
  - override /stage: goal_transfer

pretrained: auto
subgoals_agent: true
eval_episodes: 100

hydra:
  sweeper:
    params:
      bonus: subgoals,observation_count,etd,count,decision_states,none
      seed: 33,34,35
