# @package _global_
# Q-learning from venture_metric. The baseline also gets the steps that pre-training took.
defaults:
  - parts/hard_game
  - _self_

env: {game: venture}
pretrained: runs/venture_metric/seed-${seed}
steps: 1_500_000
when:
  bonus=pellets: {steps: 1_250_000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 1,2
