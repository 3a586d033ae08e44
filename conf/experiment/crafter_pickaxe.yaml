# @package _global_
# Crafter that pays only for a stone pickaxe: from a run of skills_crafter, and from scratch.
defaults:
  - override /stage: goal_transfer
  - override /env: crafter
  - override /bonus: subgoals

env: {observation: symbols, kwargs: {task: make_stone_pickaxe}}
steps: 49_000
log_every: 4096
eval_episodes: 50

hydra:
  sweeper:
    params:
      pretrained: >-
        auto, 'runs/skills_crafter/bonus.practice-0.7_seed-\${seed}'
      seed: 30,31,32
