# @package _global_
# The exploration-effort metric on Montezuma's Revenge.
defaults:
  - parts/hard_game_metric
  - _self_

env: {game: montezuma_revenge}
steps: 250_000

hydra:
  sweeper:
    params:
      seed: 1,2,3
