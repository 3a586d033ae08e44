# @package _global_
# Q-learning from freeway_500k_metric. The baseline also gets the steps that pre-training took.
defaults:
  - override /stage: pellet_q
  - override /tuning/pellet_q: ${env}_hard

env: {game: freeway}
pretrained: runs/freeway_500k_metric/seed-${seed}
steps: ${dsr.if_equal:${bonus.name},pellets,450000,500000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1,2
