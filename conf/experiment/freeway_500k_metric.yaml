# @package _global_
# The exploration-effort metric on Freeway, with the hard games' settings.
defaults:
  - override /stage: ee_pretrain
  - override /tuning/ee_pretrain: ${env}_hard

env: {game: freeway}

hydra:
  sweeper:
    params:
      seed: 0,1,2
