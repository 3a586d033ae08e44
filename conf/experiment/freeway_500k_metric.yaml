# @package _global_
# The exploration-effort metric on Freeway, with the hard games' settings.
defaults:
  - parts/hard_game_metric
  - _self_

env: {game: freeway}

hydra:
  sweeper:
    params:
      seed: 0,1,2
