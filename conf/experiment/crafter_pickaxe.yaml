# @package _global_
# Crafter that pays only for a stone pickaxe: from a skills run, and from scratch.
defaults:
  - override /stage: goal_transfer
  - override /env: crafter
  - override /bonus: subgoals

env: {observation: symbols, kwargs: {task: make_stone_pickaxe}}
steps: 49_000
log_every: 4096
eval_episodes: 50
pretrained: auto
pretraining: {stage: subgoal_discovery}
when:
  pretraining.stage=skill_learning:
    pretraining: {steps: 968_000, env: {kwargs: {task: null}}}

hydra:
  sweeper:
    params:
      pretraining.stage: subgoal_discovery,skill_learning
      seed: 30,31,32
