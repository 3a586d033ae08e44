# @package _global_
# The exploration-effort metric on Venture.
defaults:
  - parts/hard_game_metric
  - _self_

env: {game: venture}
steps: 250_000

hydra:
  sweeper:
    params:
      seed: 1,2
