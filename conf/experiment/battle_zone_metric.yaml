# @package _global_
# The exploration-effort metric on Battlezone.
defaults:
  - override /stage: ee_pretrain

env: {game: battle_zone}
steps: 100_000

hydra:
  sweeper:
    params:
      seed: "0"
