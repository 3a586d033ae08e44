# @package _global_
# Q-learning from montezuma_revenge_metric. The baseline also gets the steps that pre-training took.
defaults:
  - parts/hard_game
  - _self_

env: {game: montezuma_revenge}
pretrained: runs/montezuma_revenge_metric/seed-${seed}
steps: 1_500_000
when:
  bonus=pellets: {steps: 1_250_000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 1,2,3
