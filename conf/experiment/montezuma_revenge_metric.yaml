# @package _global_
# The exploration-effort metric on Montezuma's Revenge.
defaults:
  - override /stage: ee_pretrain
  - override /tuning/ee_pretrain: ${env}_hard

env: {game: montezuma_revenge}
steps: 250_000

hydra:
  sweeper:
    params:
      seed: 1,2,3
