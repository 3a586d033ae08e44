# @package _global_
# Q-learning from montezuma_revenge_metric. The baseline also gets the steps that pre-training took.
defaults:
  - override /stage: pellet_q
  - override /tuning/pellet_q: ${env}_hard

env: {game: montezuma_revenge}
pretrained: runs/montezuma_revenge_metric/seed-${seed}
steps: ${dsr.if_equal:${bonus.name},pellets,1250000,1500000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 1,2,3
