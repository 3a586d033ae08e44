# @package _global_
# Q-learning from venture_metric. The baseline also gets the steps that pre-training took.
defaults:
  - override /stage: pellet_q

env: {game: venture}
pretrained: runs/venture_metric/seed-${seed}
steps: ${dsr.if_equal:${bonus.name},pellets,1450000,1500000}
num_envs: 32
eval_episodes: 20

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1
