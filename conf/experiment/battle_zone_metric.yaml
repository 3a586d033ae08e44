# @package _global_
# The exploration-effort metric on Battlezone.
defaults:
  - parts/hard_game_metric
  - _self_

env: {game: battle_zone}

hydra:
  sweeper:
    params:
      seed: "0"
