# @package _global_
# The exploration-effort metric on Robot Tank.
defaults:
  - parts/hard_game_metric
  - _self_

env: {game: robotank}

hydra:
  sweeper:
    params:
      seed: "0"
