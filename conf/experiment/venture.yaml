# @package _global_
# Q-learning from venture_metric. The baseline also gets the steps that pre-training took.
defaults:
  - override /stage: pellet_q
  - override /tuning/pellet_q: ${env}_hard

env: {game: venture}
pretrained: runs/venture_metric/seed-${seed}
steps: ${dsr.if_equal:${bonus.name},pellets,1250000,1500000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 1,2
