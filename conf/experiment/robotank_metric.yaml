# @package _global_
# The exploration-effort metric on Robot Tank.
defaults:
  - override /stage: ee_pretrain
  - override /tuning/ee_pretrain: ${env}_hard

env: {game: robotank}

hydra:
  sweeper:
    params:
      seed: "0"
