# @package _global_
# The exploration-effort metric on Battlezone.
defaults:
  - override /stage: ee_pretrain

env: {game: battle_zone}

hydra:
  sweeper:
    params:
      seed: "0"
