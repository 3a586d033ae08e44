# @package _global_
# The exploration-effort metric on Battlezone.
defaults:
  - override /stage: ee_pretrain
  - override /tuning/ee_pretrain: ${env}_hard

env: {game: battle_zone}

hydra:
  sweeper:
    params:
      seed: "0"
