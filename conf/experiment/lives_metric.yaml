# @package _global_
# The player's distance, with the defaults of games with lives.
defaults:
  - override /stage: ee_pretrain

hydra:
  sweeper:
    params:
      env.game: montezuma_revenge,venture
      seed: 30,31,32
