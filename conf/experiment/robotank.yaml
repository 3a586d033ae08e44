# @package _global_
# Q-learning from robotank_metric. The baseline also gets the steps that pre-training took.
defaults:
  - parts/hard_game
  - _self_

env: {game: robotank}
pretrained: runs/robotank_metric/seed-${seed}
steps: 500_000
when:
  bonus=pellets: {steps: 450_000}

hydra:
  sweeper:
    params:
      bonus: pellets,none
      seed: "0"
