# @package _global_
# Q-learning from freeway_500k_metric. The baseline also gets the steps that pre-training took.
defaults:
  - parts/hard_game
  - _self_

env: {game: freeway}
pretrained: runs/freeway_500k_metric/seed-${seed}
steps: 500_000
when:
  bonus=pellets: {steps: 450_000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: 0,1,2
